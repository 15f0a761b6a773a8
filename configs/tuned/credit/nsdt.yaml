# @package model
# Trial 7, the best of 16: validation balanced_accuracy 0.7653, untuned 0.7608.
dropout: 0.1
learning_rate: 0.01
max_leaves: 256
min_leaf_rows: 30
n_bins: 16
weight_decay: 0.5
