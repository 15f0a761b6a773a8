# @package _global_
# The same for FIGS. It is slow, and its seed only breaks ties, so it has one.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: size
      dataset: higgs,census,credit,insurance
      model: figs
      seed: 0
