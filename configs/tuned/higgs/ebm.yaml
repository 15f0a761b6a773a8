# @package model
# Trial 1, the best of 4: validation balanced_accuracy 0.7140, untuned 0.7116.
estimator:
  interactions: 90
  learning_rate: 0.06
