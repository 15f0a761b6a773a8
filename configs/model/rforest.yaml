_target_: nsdt.models.baselines.adapter.Adapter
estimator:
  _target_: sklearn.ensemble.RandomForestClassifier
  n_estimators: 100
  min_samples_leaf: 10
  max_features: sqrt
  max_samples: 0.3
encoding: ordered
balancing: weights
class_weight: balanced
