"""A fitted model written for another system to run."""
