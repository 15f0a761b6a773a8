# @package model
# Trial 1, the best of 4: validation balanced_accuracy 0.7110, untuned 0.7079.
learning_rate: 0.008
