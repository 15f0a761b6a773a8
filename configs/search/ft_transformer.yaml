n_trials: 4
space:
  learning_rate: [0.001, 0.002, 0.003, 0.006]
