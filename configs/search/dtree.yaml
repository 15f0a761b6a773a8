space:
  estimator:
    criterion: [gini, entropy]
    max_leaf_nodes: [24, 48, 96, 192, 384]
    min_samples_leaf: [20, 50, 100, 200]
