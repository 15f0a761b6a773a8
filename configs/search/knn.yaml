n_trials: 16
space:
  estimator:
    n_neighbors: [5, 11, 21, 31, 45, 65, 101, 131, 171, 221, 281, 361, 461, 601, 801, 1001]
