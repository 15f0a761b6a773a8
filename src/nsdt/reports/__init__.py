"""Tables, figures and verdicts, as views of records."""
