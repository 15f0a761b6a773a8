# @package model
# Trial 3, the best of 4: validation balanced_accuracy 0.8519, untuned 0.8496.
learning_rate: 0.001
