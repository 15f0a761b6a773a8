# @package model
n_blocks: 1
d_token: 16
max_epochs: 2
