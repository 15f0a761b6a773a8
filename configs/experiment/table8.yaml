# @package _global_
# Validity of the decoded thresholds.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: explainability
      dataset: higgs,census,credit,insurance
      model: nsdt,gnsdt
      seed: 0,1,2,3,4
