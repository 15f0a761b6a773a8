# @package protocol.tuned
# Trial 3, the best of 16: validation balanced_accuracy 0.6733, untuned 0.6053.
dropout: 0.0
learning_rate: 0.03
max_leaves: 128
min_leaf_rows: 5
n_bins: 96
weight_decay: 0.5
