# @package model
# Trial 3, the best of 16: validation balanced_accuracy 0.8377, untuned 0.8370.
estimator:
  max_features: 0.25
  min_samples_leaf: 10
