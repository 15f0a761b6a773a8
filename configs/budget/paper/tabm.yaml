# @package model
# Its authors' schedule. They also clip gradients at 1, and we do not.
cosine_decay: false
max_epochs: 1000  # patience ends training
majority_ratio: null
