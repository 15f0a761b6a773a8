# The keys of Hydra's basic sweeper (params, max_batch_size), but finished runs are not launched.
defaults:
  - basic

_target_: hydra_plugins.nsdt_sweeper.ResumingSweeper
