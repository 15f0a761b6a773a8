# @package model
# Tuned on Higgs by Gorishniy et al. 2021.
d_layers: [119, 135, 135, 92]
dropout: 0.088
learning_rate: 1.81e-3
weight_decay: 1.46e-4
cosine_decay: false
batch_size: 512
max_epochs: 1000  # patience ends training
majority_ratio: null
