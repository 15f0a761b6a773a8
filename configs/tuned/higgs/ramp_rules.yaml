# @package model
# Trial 15, the best of 16: validation balanced_accuracy 0.7115, untuned 0.7094.
l2: 10.0
learning_rate: 0.06
max_epochs: 10
teacher: boosting
