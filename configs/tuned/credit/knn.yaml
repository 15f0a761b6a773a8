# @package model
# Trial 2, the best of 16: validation balanced_accuracy 0.7552, untuned 0.7437.
estimator:
  n_neighbors: 461
