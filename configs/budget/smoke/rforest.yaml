# @package model
estimator:
  n_estimators: 10
