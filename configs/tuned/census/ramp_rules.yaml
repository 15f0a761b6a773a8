# @package model
# Trial 4, the best of 6: validation balanced_accuracy 0.8671, untuned 0.8651.
l2: 1.0
teacher: null
