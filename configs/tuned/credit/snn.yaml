# @package model
# Trial 2, the best of 4: validation balanced_accuracy 0.7680, untuned 0.7643.
learning_rate: 0.004
