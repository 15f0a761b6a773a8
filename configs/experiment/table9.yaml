# @package _global_
# Sample rules, of G-NSDT simplified to 72 conditions.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: simplify
      dataset: higgs,census,credit,insurance
      model: gnsdt
      seed: 0,1,2,3,4
