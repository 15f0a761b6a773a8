"""Columns of a table: how each reads its cells, and its bins or levels."""
