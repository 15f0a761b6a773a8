"""Names, sets and ranges as they appear in a printed rule."""

import json
import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby

from nsdt.table.columns import CategoricalColumn, Column, NumericColumn

_PLAIN = re.compile(r"\w[\w./'&+-]*( [\w./'&+-]+)*")
_KEYWORDS = re.compile(r"\b(and|or|in|is|if|not|above|below|missing|other)\b")


def quoted(text: str) -> str:
    """Quote a name or level that could be mistaken for part of the rule, or has control characters.

    >>> print(quoted("Some college"), quoted("a, b"), quoted("black and white"))
    Some college "a, b" "black and white"
    """
    if _PLAIN.fullmatch(text) and not _KEYWORDS.search(text):
        return text
    written = json.dumps(text, ensure_ascii=False)
    return "".join(char if is_visible(char) else json.dumps(char)[1:-1] for char in written)


def is_visible(char: str) -> bool:
    """Whether a character is printed as it is.

    Any kind of space is, and so are the two joiners that Persian, Indic scripts and emoji need.
    """
    return char.isprintable() or unicodedata.category(char) == "Zs" or char in "\u200c\u200d"


def set_text(column: CategoricalColumn, inside: Sequence[bool], *, negate: bool) -> str:
    """Print the levels that are inside or, with `negate`, those that are not."""
    listed = [level for level, is_in in zip(column.levels, inside, strict=True) if is_in != negate]
    operator = "not in" if negate else "in"
    return f"{quoted(column.name)} {operator} {{{', '.join(map(quoted, listed))}}}"


def uniform_text(
    column: Column, holds: bool, truths: Sequence[float], exceptions: Sequence[str]
) -> str:
    """Print a condition that reads alike for every bin or level.

    >>> boat = CategoricalColumn("boat", levels=("A", "B"))
    >>> uniform_text(boat, True, [1, 1], []), uniform_text(boat, True, [1, 0], ["missing"])
    ('boat: always', 'boat is not missing')
    >>> uniform_text(boat, True, [0.6, 0.95], [])
    'boat: truth varies from 0.60 to 0.95'
    """
    if not exceptions:
        return f"{quoted(column.name)}: {spread_text(truths)}"
    return f"{quoted(column.name)} is {'not ' if holds else ''}{' or '.join(exceptions)}"


def spread_text(truths: Sequence[float]) -> str:
    """Say "always" or "never" only of truths that round to 1.00 or to 0.00."""
    least, most = f"{min(truths):.2f}", f"{max(truths):.2f}"
    if least != most:
        return f"truth varies from {least} to {most}"
    return {"1.00": "always", "0.00": "never"}.get(least, f"truth is {least} for any value")


def ranges_text(column: NumericColumn, true_bins: Sequence[bool]) -> str:
    """Print the values that fall into the true bins, which are some but not all.

    >>> age = NumericColumn("age", edges=(30, 45, 60), low=18, high=90)
    >>> ranges_text(age, [True, True, False, False]), ranges_text(age, [False, True, False, True])
    ('age ≤ 45', '30 < age ≤ 45 or age > 60')
    """
    name, edges = quoted(column.name), [column.format(edge) for edge in column.edges]
    ranges = []
    for is_true, run in groupby(range(column.n_bins), key=true_bins.__getitem__):
        bins = list(run)
        if is_true and bins[-1] == len(edges):
            ranges.append(f"{name} > {edges[bins[0] - 1]}")
        elif is_true:
            lower = f"{edges[bins[0] - 1]} < " if bins[0] else ""
            ranges.append(f"{lower}{name} ≤ {edges[bins[-1]]}")
    return " or ".join(ranges)
