# @package model
# Trial 0, the best of 16: validation balanced_accuracy 0.6882, untuned 0.6882.
estimator:
  criterion: gini
  max_leaf_nodes: 96
  min_samples_leaf: 50
