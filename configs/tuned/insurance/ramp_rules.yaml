# @package model
# Trial 4, the best of 16: validation balanced_accuracy 0.8563, untuned 0.8531.
l2: 3.0
learning_rate: 0.06
max_epochs: 10
