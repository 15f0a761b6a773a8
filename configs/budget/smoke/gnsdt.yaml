# @package model
max_leaves: 8
max_epochs: 2
