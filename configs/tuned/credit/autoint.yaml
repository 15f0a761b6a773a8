# @package model
# Trial 3, the best of 4: validation balanced_accuracy 0.7640, untuned 0.7621.
learning_rate: 0.001
