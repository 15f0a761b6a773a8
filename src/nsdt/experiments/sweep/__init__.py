"""A grid sweep that launches only unfinished runs."""
