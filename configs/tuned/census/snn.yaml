# @package model
# Trial 3, the best of 4: validation balanced_accuracy 0.8583, untuned 0.8570.
learning_rate: 0.001
