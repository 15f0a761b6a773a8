n_trials: 4
space:
  learning_rate: [0.001, 0.002, 0.004, 0.008]
