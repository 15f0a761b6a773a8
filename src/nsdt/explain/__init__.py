"""Review of a fitted model: scores, effects, reasons, warnings, drift and the HTML report."""
