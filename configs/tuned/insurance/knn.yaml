# @package model
# Trial 10, the best of 16: validation balanced_accuracy 0.8161, untuned 0.8097.
estimator:
  n_neighbors: 281
