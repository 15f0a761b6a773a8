# @package model
# Trial 9, the best of 16: validation balanced_accuracy 0.8486, untuned 0.8451.
estimator:
  criterion: gini
  max_leaf_nodes: 384
  min_samples_leaf: 50
