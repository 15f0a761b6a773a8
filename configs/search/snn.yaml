train_share: 0.25
space:
  d_layers: [[64, 64], [192, 96], [119, 135, 135, 92], [96, 96, 96, 96, 96, 96]]
  dropout: [0.0, 0.03, 0.1]
  learning_rate: [0.001, 0.002, 0.004, 0.008]
  weight_decay: [0.01, 0.1, 0.5]
  batch_size: [128, 256, 512]
  max_epochs: [10, 20]
