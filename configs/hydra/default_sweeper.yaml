# Not in config.yaml itself, where it would beat a preset's own `override /hydra/sweeper`.
defaults:
  - override sweeper: resuming
