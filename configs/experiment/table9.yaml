# @package _global_
# Sample rules.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: explainability
      dataset: higgs,census,credit,insurance
      model: gnsdt
      seed: 0
