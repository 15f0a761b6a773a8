# @package model
# Trial 3, the best of 16: validation balanced_accuracy 0.8646, untuned 0.8628.
estimator:
  max_features: 0.25
  min_samples_leaf: 10
