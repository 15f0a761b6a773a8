# @package _global_
# Tunes G-NSDT as we read the paper: with a random start and equal-width bins.
defaults:
  - override /tuned@model: null  # a search starts from the untuned model

protocol:
  _target_: nsdt.experiments.protocols.tune_to_the_letter

search:
  space:  # the arguments of search/gnsdt.yaml; equal-width bins may need to be many
    max_leaves: [32, 64, 128, 256]
    min_leaf_rows: [5, 30]
    n_bins: [21, 48, 96]
    learning_rate: [0.006, 0.01, 0.016, 0.03]
    weight_decay: [0.05, 0.2, 0.5]
    dropout: [0.0, 0.1]
