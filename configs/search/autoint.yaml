train_share: 0.1  # of the training rows; then two trials are repeated on all of them
space:
  n_layers: [1, 2, 3]
  d_token: [24, 40, 56]
  n_heads: [1, 2]
  dropout: [0.0, 0.1]
  learning_rate: [0.001, 0.002, 0.004, 0.008]
  weight_decay: [0.0001, 0.01, 0.1]
