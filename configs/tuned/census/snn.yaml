# @package model
# Trial 0, the best of 2: validation balanced_accuracy 0.8563, untuned 0.8563.
# Those ran on all training rows, after 16 trials on a subsample of 34,382 training rows.
d_layers:
- 119
- 135
- 135
- 92
dropout: 0.0
learning_rate: 0.002
weight_decay: 0.1
batch_size: 256
max_epochs: 10
