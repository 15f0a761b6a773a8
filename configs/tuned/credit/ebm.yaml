# @package model
# Trial 2, the best of 4: validation balanced_accuracy 0.7622, untuned 0.7566.
estimator:
  interactions: 30
  learning_rate: 0.03
