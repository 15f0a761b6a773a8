"""One fitted model for its owner: scores, reasons and the HTML page."""
