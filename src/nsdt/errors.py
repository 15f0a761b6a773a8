"""The exception for bad input, and phrases that messages share."""

from collections.abc import Sequence
from typing import Any


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the way out, in one line."""


def count_of(count: int, noun: str) -> str:
    """
    >>> count_of(1, "rule"), count_of(1200, "row")
    ('1 rule', '1,200 rows')
    """
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def quote_all(values: Sequence[Any], most: int = 8) -> str:
    """
    >>> quote_all(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    shown = ", ".join(repr(value) for value in values[:most])
    return f"{shown} and {len(values) - most} more" if len(values) > most else shown
