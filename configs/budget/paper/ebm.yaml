# @package model
# The defaults of InterpretML's classifier, with one bag. Its regressor's differ: see ebm_defaults.
estimator:
  learning_rate: 0.015
  interactions: 3x
  max_bins: 1024
  max_interaction_bins: 64
  smoothing_rounds: 75
  interaction_smoothing_rounds: 75
  early_stopping_rounds: 100
