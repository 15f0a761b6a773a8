# @package model
# Trial 2, the best of 6: validation balanced_accuracy 0.8549, untuned 0.8499.
l2: 10.0
teacher: boosting
