# @package _global_
# Noise on Insurance, and on Credit, for which the paper has no table.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: noise
      dataset: insurance,credit
      model: knn,dtree,rforest,gnsdt
      seed: 0,1,2,3,4
