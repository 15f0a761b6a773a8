_target_: nsdt.models.baselines.adapter.AdapterRegressor
estimator:
  _target_: sklearn.neighbors.KNeighborsRegressor
