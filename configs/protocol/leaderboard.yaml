# @package _global_
defaults:
  - override /tuned@model: null  # every model has its defaults

protocol:
  _target_: nsdt.experiments.protocols.leaderboard
  max_train_rows: ${oc.select:budget.leaderboard.max_train_rows,null}
  max_epochs: ${oc.select:budget.leaderboard.max_epochs,null}  # of every network
  settings:  # these undo short cuts of model/ that suit only the paper's large tables
    rforest: {estimator: {min_samples_leaf: 1, max_samples: null}}
    ft_transformer: {max_column_epochs: null}
  further_entries:
    ramp_rules: {256_rules: {max_rules: 256, max_interactions: null}}
    gnsdt: {boosted_start: {start: boosting, max_leaves: 256, leaves_per_tree: 8, n_bins: 48}}
