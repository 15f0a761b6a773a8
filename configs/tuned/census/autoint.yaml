# @package model
# Trial 0, the best of 2: validation balanced_accuracy 0.8611, untuned 0.8611.
# Those ran on all training rows, after 16 trials on a subsample of 13,753 training rows.
n_layers: 2
d_token: 56
n_heads: 2
dropout: 0.0
learning_rate: 0.004
weight_decay: 0.01
