"""Confidence intervals, paired comparisons and ranks. Nothing here knows the paper."""
