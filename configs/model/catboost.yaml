# The library's defaults: 1,000 trees. It needs the extra named leaderboard.
_target_: nsdt.models.baselines.adapter.Adapter
estimator:
  _target_: catboost.CatBoostClassifier
  verbose: false
  allow_writing_files: false
  # The run's seed and threads replace these two, which CatBoost hides unless they are set.
  random_state: 0
  thread_count: 1
encoding: native
balancing: weights
class_weight: balanced
