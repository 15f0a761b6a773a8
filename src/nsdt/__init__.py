"""Neural Symbolic Decision Trees."""
