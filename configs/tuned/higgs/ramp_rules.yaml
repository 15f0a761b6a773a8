# @package model
# Trial 1, the best of 6: validation balanced_accuracy 0.7153, untuned 0.7120.
l2: 10.0
teacher: null
