# @package model
# Trial 2, the best of 16: validation balanced_accuracy 0.7151, untuned 0.7126.
estimator:
  max_features: sqrt
  min_samples_leaf: 5
