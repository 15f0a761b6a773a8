# Hydra's Optuna sweeper (the extra named optuna), set to maximize the score that a job returns.
defaults:
  - sampler: tpe

_target_: hydra_plugins.hydra_optuna_sweeper.optuna_sweeper.OptunaSweeper
direction: maximize
n_trials: 20
n_jobs: 2
max_failure_rate: 0.0
storage: null
study_name: null
params: null
search_space: null
custom_search_space: null
