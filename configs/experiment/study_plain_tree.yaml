# @package _global_
# Trees that are pruned less than ours, which score more like the paper's.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: census,credit
      model: dtree
      model.estimator.max_leaf_nodes: 512,2048
      model.estimator.min_samples_leaf: 5
      seed: 0
