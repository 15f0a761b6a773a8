# @package model
# Trial 4, the best of 16: validation balanced_accuracy 0.8579, untuned 0.8487.
estimator:
  interactions: 30
  learning_rate: 0.1
  max_bins: 1024
  max_interaction_bins: 64
  smoothing_rounds: 75
