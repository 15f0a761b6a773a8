_target_: nsdt.models.baselines.adapter.Adapter
estimator:
  _target_: sklearn.linear_model.LogisticRegression
  max_iter: 1000
encoding: one_hot
balancing: weights
class_weight: balanced
