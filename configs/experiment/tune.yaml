# @package _global_
# Every model's search.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: tune
      dataset: higgs,census,credit,insurance
      model: knn,dtree,rforest,snn,autoint,ft_transformer,nsdt,gnsdt,lightgbm,ebm,ramp_rules
      seed: 0
