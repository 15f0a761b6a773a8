# @package model
# Trial 13, the best of 2: validation balanced_accuracy 0.7682, untuned 0.7643.
# Those ran on all training rows, after 16 trials on a subsample of 21,030 training rows.
batch_size: 256
d_layers:
- 119
- 135
- 135
- 92
dropout: 0.03
learning_rate: 0.001
max_epochs: 20
weight_decay: 0.5
