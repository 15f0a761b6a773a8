_target_: nsdt.models.baselines.adapter.AdapterRegressor
estimator:
  _target_: interpret.glassbox.ExplainableBoostingRegressor
by_loss:
  poisson: {objective: poisson_deviance}
  gamma: {objective: gamma_deviance}
