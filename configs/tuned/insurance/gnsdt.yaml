# @package model
# Trial 8, the best of 16: validation balanced_accuracy 0.8522, untuned 0.8420.
dropout: 0.1
learning_rate: 0.006
max_leaves: 128
min_leaf_rows: 30
n_bins: 16
weight_decay: 0.5
