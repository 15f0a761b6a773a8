# @package model
# One fit, stopped on the validation rows.
validation: aplr
