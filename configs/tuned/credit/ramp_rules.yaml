# @package model
# Trial 0, the best of 16: validation balanced_accuracy 0.7679, untuned 0.7679.
teacher: boosting
l2: 3.0
learning_rate: 0.03
max_epochs: 5
