# Only for protocol=size. It needs the extra named figs.
_target_: nsdt.models.baselines.adapter.Adapter
estimator:
  _target_: imodels.FIGSClassifier
  max_rules: 32  # splits, over all its trees
encoding: ordered
balancing: weights
class_weight: balanced
