# @package model
# Trial 12, the best of 2: validation balanced_accuracy 0.7127, untuned 0.7117.
# Those ran on all training rows, after 16 trials on a subsample of 3,586 training rows.
d_token: 40
dropout: 0.0
learning_rate: 0.004
n_heads: 1
n_layers: 1
weight_decay: 0.0001
