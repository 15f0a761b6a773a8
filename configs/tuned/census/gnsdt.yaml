# @package model
# Trial 15, the best of 16: validation balanced_accuracy 0.8636, untuned 0.8592.
dropout: 0.1
learning_rate: 0.006
max_leaves: 256
min_leaf_rows: 30
n_bins: 32
weight_decay: 0.5
