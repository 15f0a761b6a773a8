# @package model
# Trial 15, the best of 16: validation balanced_accuracy 0.7634, untuned 0.7542.
estimator:
  criterion: entropy
  max_leaf_nodes: 192
  min_samples_leaf: 100
