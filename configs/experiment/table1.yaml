# @package _global_
# The datasets. Every record describes its data, so the cheapest model is enough.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: performance
      dataset: higgs,census,credit,insurance
      model: dtree
      seed: 0
