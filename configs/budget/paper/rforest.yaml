# @package model
estimator:
  n_estimators: 500
  max_samples: null
