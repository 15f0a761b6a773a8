# @package _global_
# FT-Transformer with more blocks and twice the width of the cpu budget.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: higgs
      model: ft_transformer
      model.n_blocks: 3
      model.d_token: 64
      seed: 0
