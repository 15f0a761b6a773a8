n_trials: 6
space:  # the size stays at 64 rules, of which 16 may join columns
  teacher: [boosting, null]
  l2: [1.0, 3.0, 10.0]
