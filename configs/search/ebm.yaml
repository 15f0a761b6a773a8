n_trials: 4
space:
  estimator:
    learning_rate: [0.03, 0.06]
    interactions: [30, 90]
