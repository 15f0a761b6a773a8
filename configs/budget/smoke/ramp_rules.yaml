# @package model
max_rules: 6
