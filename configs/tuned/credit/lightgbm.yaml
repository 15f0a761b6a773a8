# @package model
# Trial 4, the best of 16: validation balanced_accuracy 0.7646, untuned 0.7612.
estimator:
  colsample_bytree: 0.6
  min_child_samples: 150
  num_leaves: 31
