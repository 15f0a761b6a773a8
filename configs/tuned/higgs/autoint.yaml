# @package model
# Trial 0, the best of 4: validation balanced_accuracy 0.7129, untuned 0.7129.
learning_rate: 0.004
