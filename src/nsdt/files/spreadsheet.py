"""Keep text from running as a formula when a CSV is opened in a spreadsheet."""

import re

_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def as_text(value: str) -> str:
    """Put an apostrophe before text that a spreadsheet would evaluate. Numbers stay numbers.

    >>> as_text("=1+1"), as_text("-1.5"), as_text("north")
    ("'=1+1", '-1.5', 'north')
    """
    is_formula = value.startswith(_FORMULA_START) and not _NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value
