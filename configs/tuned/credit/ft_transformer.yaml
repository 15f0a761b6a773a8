# @package model
# Trial 3, the best of 4: validation balanced_accuracy 0.7628, untuned 0.7615.
learning_rate: 0.001
