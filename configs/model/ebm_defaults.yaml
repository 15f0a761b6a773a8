# EBM at the library's defaults, for the leaderboard. ebm.yaml is quicker, for large tables.
_target_: nsdt.models.baselines.adapter.Adapter
estimator:
  _target_: interpret.glassbox.ExplainableBoostingClassifier
  outer_bags: 14
encoding: native
balancing: weights
validation: null
class_weight: balanced
