# @package model
estimator:
  interactions: 2
  max_rounds: 30
