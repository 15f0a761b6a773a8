# @package _global_
# Balanced accuracy of the paper's eight models, of ramp rules, and of LightGBM and EBM if installed.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: performance
      dataset: higgs,census,credit,insurance
      model: knn,dtree,rforest,snn,autoint,ft_transformer,nsdt,gnsdt,lightgbm,ebm,ramp_rules
      seed: 0,1,2,3,4
