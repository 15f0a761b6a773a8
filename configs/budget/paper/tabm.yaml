# @package model
# Trained as by its authors.
cosine_decay: false
max_epochs: 1000  # patience ends training
majority_ratio: null
