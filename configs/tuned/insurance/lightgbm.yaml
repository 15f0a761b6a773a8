# @package model
# Trial 11, the best of 16: validation balanced_accuracy 0.8514, untuned 0.8444.
estimator:
  colsample_bytree: 1.0
  min_child_samples: 50
  num_leaves: 7
