# @package model
# Trial 0, the best of 2: validation balanced_accuracy 0.8680, untuned 0.8680.
# Those ran on all training rows, after 16 trials on a subsample of 13,753 training rows.
estimator:
  learning_rate: 0.06
  interactions: 30
  max_bins: 256
  max_interaction_bins: 32
  smoothing_rounds: 20
