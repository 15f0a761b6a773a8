# @package model
# Trial 6, the best of 16: validation balanced_accuracy 0.7614, untuned 0.7574.
estimator:
  max_features: 0.25
  min_samples_leaf: 20
