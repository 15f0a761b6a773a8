# @package _global_
# What more rows are worth, on the two datasets that are published as samples.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: sample_size
      dataset: higgs,insurance
      model: lightgbm,gnsdt
      seed: 0
