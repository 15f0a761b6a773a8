space:
  estimator:
    num_leaves: [7, 15, 31, 63]
    min_child_samples: [20, 50, 150]
    colsample_bytree: [0.3, 0.6, 1.0]
