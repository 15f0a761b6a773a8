# @package model
# Trial 5, the best of 16: validation balanced_accuracy 0.7670, untuned 0.7667.
l2: 1.0
learning_rate: 0.06
max_epochs: 10
