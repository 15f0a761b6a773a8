space:
  estimator:
    min_samples_leaf: [2, 3, 5, 10, 20, 40, 80, 160]
    max_features: [sqrt, 0.25]
