# @package model
# Trial 2, the best of 4: validation balanced_accuracy 0.7181, untuned 0.7141.
learning_rate: 0.002
