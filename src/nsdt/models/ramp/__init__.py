"""Ramp rules: this project's own model, not the paper's. Start reading at `classifier.py`."""
