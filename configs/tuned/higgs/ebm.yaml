# @package model
# Trial 1, the best of 16: validation balanced_accuracy 0.7166, untuned 0.7128.
estimator:
  interactions: 90
  learning_rate: 0.1
  max_bins: 256
  max_interaction_bins: 16
  smoothing_rounds: 20
