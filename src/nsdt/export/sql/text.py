"""The parts of a query that every dialect writes alike."""

from collections.abc import Iterable, Sequence

# Longer chains are bracketed: SQLite and DuckDB stop at 1,000 levels, and DuckDB slows before that.
_MAX_TERMS = 12

NEXT_LINE = "\n      "  # within the expression of one column
# All that Python's str.strip removes. The last is U+3000.
WHITE_SPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))


def one_of(subject: str, literals: Iterable[str]) -> str:
    return f"{subject} IN ({', '.join(literals)})"


def case(branches: Sequence[tuple[str, str]], otherwise: str, between: str = " ") -> str:
    """
    >>> case([("a", "1"), ("b", "1"), ("c", "2")], "2")
    'CASE WHEN a THEN 1 WHEN b THEN 1 ELSE 2 END'
    """
    needed = list(branches)
    while needed and needed[-1][1] == otherwise:
        needed.pop()
    lines = [f"WHEN {test} THEN {outcome}" for test, outcome in needed]
    return between.join(["CASE", *lines, f"ELSE {otherwise} END"]) if lines else otherwise


def chain(terms: Sequence[str], operator: str) -> str:
    """Join the terms of a sum or a product, in brackets if there are many."""
    if len(terms) <= _MAX_TERMS:
        return operator.join(terms)
    groups = [terms[start : start + _MAX_TERMS] for start in range(0, len(terms), _MAX_TERMS)]
    return chain([f"({operator.join(group)})" for group in groups], operator)
