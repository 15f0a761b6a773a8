# @package protocol.tuned
# Trial 14, the best of 16: validation balanced_accuracy 0.7033, untuned 0.6823.
dropout: 0.1
learning_rate: 0.03
max_leaves: 256
min_leaf_rows: 30
n_bins: 48
weight_decay: 0.2
