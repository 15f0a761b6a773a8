n_trials: 16
space:
  estimator:
    learning_rate: [0.03, 0.06, 0.1]
    interactions: [15, 30, 60, 90]
    max_bins: [64, 256, 1024]
    max_interaction_bins: [16, 32, 64]
    smoothing_rounds: [0, 20, 75]
