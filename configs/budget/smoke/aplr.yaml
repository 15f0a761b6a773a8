# @package model
estimator:
  m: 30
validation: aplr
