# @package model
# Trial 14, the best of 16: validation balanced_accuracy 0.8615, untuned 0.8596.
l2: 1.0
learning_rate: 0.06
max_epochs: 5
