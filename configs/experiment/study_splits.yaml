# @package _global_
# How much Credit's scores move with the split.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: credit
      model: lightgbm,gnsdt
      split_seed: 0,1,2,3,4
      seed: 0
