space:
  max_leaves: [64, 128, 192, 256]
  min_leaf_rows: [5, 30]
  n_bins: [16, 24, 32]
  learning_rate: [0.006, 0.01, 0.016]
  weight_decay: [0.2, 0.5, 1.2]
  dropout: [0.0, 0.1]
