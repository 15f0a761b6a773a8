# @package model
d_layers: [32, 32]
max_epochs: 2
