# @package model
# The paper gives no settings for its own models. This drops the short cuts of the cpu budget.
regularize_every: 1
majority_ratio: null
max_epochs: 36
patience: 16
