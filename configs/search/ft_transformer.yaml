train_share: 0.1  # of the training rows; then two trials are repeated on all of them
space:
  d_token: [16, 24, 32, 48]
  n_heads: [2, 4]
  ffn_factor: [1.0, 1.5, 2.0]
  dropout: [0.0, 0.1]
  learning_rate: [0.001, 0.002, 0.003, 0.006]
  weight_decay: [0.0001, 0.01, 0.1]
