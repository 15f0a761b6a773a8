_target_: nsdt.models.baselines.adapter.AdapterRegressor
estimator:
  _target_: sklearn.linear_model.TweedieRegressor
  alpha: 0.0001  # on the mean loss; like Ridge's default on 10,000 rows
  solver: newton-cholesky
by_loss:
  poisson: {power: 1}
  gamma: {power: 2}
