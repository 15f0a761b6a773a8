# @package model
# Trial 6, the best of 16: validation balanced_accuracy 0.7663, untuned 0.7637.
dropout: 0.0
learning_rate: 0.016
max_leaves: 128
min_leaf_rows: 30
n_bins: 24
weight_decay: 0.2
