_target_: nsdt.models.baselines.adapter.Adapter
estimator:
  _target_: interpret.glassbox.ExplainableBoostingClassifier
  outer_bags: 1
  learning_rate: 0.06
  interactions: 30
  max_bins: 256
  max_interaction_bins: 32
  smoothing_rounds: 20
  interaction_smoothing_rounds: 20
  early_stopping_rounds: 20
encoding: native
balancing: weights
validation: ebm
class_weight: balanced
