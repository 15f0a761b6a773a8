# @package model
# Trial 3, the best of 16: validation balanced_accuracy 0.8068, untuned 0.7980.
estimator:
  criterion: entropy
  max_leaf_nodes: 384
  min_samples_leaf: 100
