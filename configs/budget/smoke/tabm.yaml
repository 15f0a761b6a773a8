# @package model
n_members: 4
d_block: 32
learning_rate: 0.01
max_epochs: 2
