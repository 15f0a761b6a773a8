"""Shrinking a model to a budget of conditions."""
