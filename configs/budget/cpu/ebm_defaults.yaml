# @package model
# One bag, stopped on the validation rows.
estimator:
  outer_bags: 1
validation: ebm
