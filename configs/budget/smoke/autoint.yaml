# @package model
n_layers: 1
d_token: 8
max_epochs: 2
