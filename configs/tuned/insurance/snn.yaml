# @package model
# Trial 1, the best of 2: validation balanced_accuracy 0.8514, untuned 0.8495.
# Those ran on all training rows, after 16 trials on a subsample of 9,887 training rows.
batch_size: 512
d_layers:
- 96
- 96
- 96
- 96
- 96
- 96
dropout: 0.03
learning_rate: 0.002
max_epochs: 20
weight_decay: 0.1
