# @package model
# Trial 3, the best of 16: validation balanced_accuracy 0.8623, untuned 0.8592.
l2: 10.0
learning_rate: 0.015
max_epochs: 5
