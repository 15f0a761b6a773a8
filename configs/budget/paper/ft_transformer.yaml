# @package model
# Tuned on Higgs by Gorishniy et al. 2021.
d_token: 264
n_heads: 8
ffn_factor: 2.447
attention_dropout: 0.229
dropout: 0.322
learning_rate: 2.52e-5
weight_decay: 1.87e-5
cosine_decay: false
batch_size: 512
max_epochs: 1000  # patience ends training
max_column_epochs: null
majority_ratio: null
