# @package model
# Trial 2, the best of 16: validation balanced_accuracy 0.7121, untuned 0.7100.
l2: 1.0
learning_rate: 0.03
max_epochs: 5
