"""Column types, levels and bins, learned from a frame."""
