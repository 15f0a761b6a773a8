# @package model
# Trial 2, the best of 16: validation balanced_accuracy 0.8698, untuned 0.8669.
estimator:
  colsample_bytree: 0.3
  min_child_samples: 50
  num_leaves: 15
