# Automatic piecewise linear regression, at the library's defaults, which merge five fits.
# It needs the extra named leaderboard.
_target_: nsdt.models.baselines.adapter.Adapter
estimator:
  _target_: aplr.APLRClassifier
encoding: native
balancing: weights
validation: null
class_weight: balanced
