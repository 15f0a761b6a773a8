# @package model
# Trial 6, the best of 2: validation balanced_accuracy 0.7631, untuned 0.7621.
# Those ran on all training rows, after 16 trials on a subsample of 8,412 training rows.
d_token: 40
dropout: 0.1
learning_rate: 0.002
n_heads: 2
n_layers: 2
weight_decay: 0.0001
