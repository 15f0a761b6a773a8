# @package model
# Trial 1, the best of 6: validation balanced_accuracy 0.7658, untuned 0.7628.
l2: 10.0
teacher: null
