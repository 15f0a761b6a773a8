# @package model
# Trial 0, the best of 4: validation balanced_accuracy 0.8652, untuned 0.8652.
learning_rate: 0.003
