# @package model
# Trial 14, the best of 16: validation balanced_accuracy 0.6626, untuned 0.6576.
estimator:
  n_neighbors: 65
