# @package model
# Trial 6, the best of 2: validation balanced_accuracy 0.7149, untuned 0.7124.
# Those ran on all training rows, after 16 trials on a subsample of 3,586 training rows.
d_token: 24
dropout: 0.1
ffn_factor: 1.0
learning_rate: 0.006
n_heads: 4
weight_decay: 0.0001
