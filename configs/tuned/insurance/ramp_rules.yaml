# @package model
# Trial 1, the best of 16: validation balanced_accuracy 0.8412, untuned 0.8377.
l2: 10.0
learning_rate: 0.06
max_epochs: 5
