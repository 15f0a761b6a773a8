# @package model
# Tuned on Higgs by Gorishniy et al. 2021.
n_layers: 2
d_token: 56
n_heads: 2
attention_dropout: 0.176
dropout: 0.136
learning_rate: 7.23e-4
weight_decay: 4.9e-6
cosine_decay: false
batch_size: 512
max_epochs: 1000  # patience ends training
majority_ratio: null
