"""A fitted rule model as plain data."""
