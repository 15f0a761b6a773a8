"""From rows to rules, in NumPy."""
