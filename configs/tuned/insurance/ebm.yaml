# @package model
# Trial 1, the best of 4: validation balanced_accuracy 0.8534, untuned 0.8487.
estimator:
  interactions: 90
  learning_rate: 0.06
