# @package _global_
# G-NSDT with and without its regularizers.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: ablation
      dataset: higgs,census,credit,insurance
      model: gnsdt
      seed: 0,1,2,3,4
