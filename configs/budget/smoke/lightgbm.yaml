# @package model
estimator:
  n_estimators: 30
