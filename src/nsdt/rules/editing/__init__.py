"""Ramp rules as text that a person edits, and that text as rules again."""
