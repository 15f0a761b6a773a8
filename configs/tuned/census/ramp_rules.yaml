# @package model
# Trial 4, the best of 16: validation balanced_accuracy 0.8663, untuned 0.8627.
l2: 1.0
learning_rate: 0.06
max_epochs: 10
teacher: boosting
