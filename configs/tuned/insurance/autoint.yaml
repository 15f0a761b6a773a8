# @package model
# Trial 0, the best of 4: validation balanced_accuracy 0.8526, untuned 0.8526.
learning_rate: 0.004
