# @package model
# Trial 15, the best of 16: validation balanced_accuracy 0.8645, untuned 0.8605.
l2: 1.0
learning_rate: 0.03
max_epochs: 10
