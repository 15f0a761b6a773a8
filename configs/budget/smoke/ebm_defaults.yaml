# @package model
estimator:
  outer_bags: 1
  interactions: 2
  max_rounds: 30
