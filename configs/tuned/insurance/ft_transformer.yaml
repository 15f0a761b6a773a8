# @package model
# Trial 1, the best of 4: validation balanced_accuracy 0.8478, untuned 0.8463.
learning_rate: 0.006
