# @package _global_
# Noise patterns 5 to 19 for Tables 4 and 5. Pattern p has fold and seed p mod 5, so it shares
# its fit without noise with one of the first five patterns.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: noise
      dataset: higgs,census,credit,insurance
      model: knn,dtree,rforest,gnsdt
      noise_seed: range(5,20)
      fold: noise_seed
      seed: fold
