_target_: nsdt.models.baselines.adapter.AdapterRegressor
estimator:
  _target_: lightgbm.LGBMRegressor
by_loss:
  poisson: {objective: poisson}
  gamma: {objective: gamma}
