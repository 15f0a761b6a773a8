# @package model
# Trial 9, the best of 16: validation balanced_accuracy 0.8522, untuned 0.8485.
estimator:
  n_neighbors: 361
