# @package protocol.tuned
# Trial 15, the best of 16: validation balanced_accuracy 0.8515, untuned 0.8474.
dropout: 0.1
learning_rate: 0.01
max_leaves: 256
min_leaf_rows: 30
n_bins: 96
weight_decay: 0.2
