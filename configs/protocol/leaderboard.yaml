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
  further_entries: {}  # by model: the name of an entry, and the arguments that it changes
