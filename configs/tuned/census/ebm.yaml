# @package model
# Trial 3, the best of 4: validation balanced_accuracy 0.8662, untuned 0.8660.
estimator:
  interactions: 90
  learning_rate: 0.03
