# @package model
# Trial 15, the best of 16: validation balanced_accuracy 0.7262, untuned 0.7193.
estimator:
  colsample_bytree: 0.6
  min_child_samples: 50
  num_leaves: 31
