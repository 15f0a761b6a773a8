# @package model
estimator:
  iterations: 30
