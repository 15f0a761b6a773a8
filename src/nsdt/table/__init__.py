"""A table: its columns and their cells, its target, and its rows with their splits."""
