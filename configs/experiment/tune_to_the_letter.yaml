# @package _global_
# The search of the ablation's variant paper_to_the_letter.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: tune_to_the_letter
      dataset: higgs,census,credit,insurance
      model: gnsdt
      seed: 0
