# @package _global_
# Noise on Higgs, and on Census, for which the paper has no table.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: noise
      dataset: higgs,census
      model: knn,dtree,rforest,gnsdt
      seed: 0,1,2,3,4
