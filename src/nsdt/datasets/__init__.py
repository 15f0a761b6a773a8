"""The datasets, their splits and their noise."""
