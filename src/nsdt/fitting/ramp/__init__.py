"""The fit of ramp rules: a curve or level groups for each column, and a few joint rules."""
