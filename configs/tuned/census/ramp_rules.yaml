# @package model
# Trial 12, the best of 16: validation balanced_accuracy 0.8649, untuned 0.8592.
l2: 1.0
learning_rate: 0.015
max_epochs: 10
teacher: null
