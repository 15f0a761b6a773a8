# @package _global_
# Accuracy against the number of conditions.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: size
      dataset: higgs,census,credit,insurance
      model: dtree,gnsdt,ramp_rules
      seed: 0,1,2,3,4
