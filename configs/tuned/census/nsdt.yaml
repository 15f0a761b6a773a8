# @package model
# Trial 9, the best of 16: validation balanced_accuracy 0.8581, untuned 0.8515.
dropout: 0.0
learning_rate: 0.016
max_leaves: 256
min_leaf_rows: 5
n_bins: 16
weight_decay: 0.2
