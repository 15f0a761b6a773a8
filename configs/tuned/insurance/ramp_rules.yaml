# @package model
# Trial 6, the best of 16: validation balanced_accuracy 0.8543, untuned 0.8473.
l2: 1.0
learning_rate: 0.06
max_epochs: 10
teacher: null
