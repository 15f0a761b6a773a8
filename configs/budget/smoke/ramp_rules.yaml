# @package model
max_rules: 6
max_epochs: 2
