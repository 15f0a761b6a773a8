# @package protocol.tuned
# Trial 11, the best of 16: validation balanced_accuracy 0.8571, untuned 0.8493.
dropout: 0.1
learning_rate: 0.016
max_leaves: 256
min_leaf_rows: 30
n_bins: 48
weight_decay: 0.2
