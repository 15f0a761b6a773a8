# @package model
# Trial 0, the best of 2: validation balanced_accuracy 0.8458, untuned 0.8458.
# Those ran on all training rows, after 16 trials on a subsample of 3,955 training rows.
d_token: 32
n_heads: 4
ffn_factor: 1.5
dropout: 0.0
learning_rate: 0.003
weight_decay: 0.01
