_target_: nsdt.models.baselines.adapter.Adapter
estimator:
  _target_: lightgbm.LGBMClassifier
  learning_rate: 0.05
  num_leaves: 31
  min_child_samples: 20
  colsample_bytree: 1.0
  n_estimators: 2000
  early_stopping_round: 40
  verbosity: -1
encoding: native
balancing: weights
validation: lightgbm
class_weight: balanced
