# @package _global_
# Outputs of the gt operator.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: explainability
      dataset: higgs,census,credit,insurance
      model: gnsdt
      seed: 0
