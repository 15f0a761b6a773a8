# @package _global_
# KNN with a small k, which scores more like the paper's.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: census,credit
      model: knn
      model.estimator.n_neighbors: 3,5
      seed: 0
