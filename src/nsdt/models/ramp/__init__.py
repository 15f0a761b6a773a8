"""Ramp rules: our own model, not the paper's. Its printed text is exactly what it computes."""
