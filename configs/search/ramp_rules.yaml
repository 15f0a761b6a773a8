n_trials: 16
space:  # the size stays at 32 rules of 4 conditions
  teacher: [boosting, null]
  l2: [1.0, 3.0, 10.0]
  learning_rate: [0.015, 0.03, 0.06]
  max_epochs: [5, 10]
