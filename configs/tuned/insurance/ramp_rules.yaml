# @package model
# Trial 7, the best of 16: validation balanced_accuracy 0.8548, untuned 0.8543.
l2: 3.0
learning_rate: 0.015
max_epochs: 5
