# @package _global_
# G-NSDT with and without its regularizers, and the departures from the paper.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: ablation
      dataset: higgs,census,credit,insurance
      model: gnsdt,nsdt
      seed: 0,1,2,3,4
