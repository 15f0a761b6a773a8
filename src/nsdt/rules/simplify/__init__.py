"""Shrink a rule model to a total number of conditions."""

from nsdt.rules.simplify.pipeline import simplify

__all__ = ["simplify"]
