_target_: nsdt.models.baselines.adapter.AdapterRegressor
estimator:
  _target_: sklearn.ensemble.RandomForestRegressor
by_loss:
  poisson: {criterion: poisson}
  gamma: {criterion: poisson}  # scikit-learn's trees lack gamma
