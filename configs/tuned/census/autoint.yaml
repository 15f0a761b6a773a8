# @package model
# Trial 1, the best of 4: validation balanced_accuracy 0.8623, untuned 0.8604.
learning_rate: 0.008
