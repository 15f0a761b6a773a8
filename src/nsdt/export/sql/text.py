"""Names and values written so that SQLite and DuckDB both read them exactly."""

import json
from collections.abc import Iterable, Sequence

from nsdt.errors import InputError

# Longer chains are bracketed: both databases stop at 1,000 levels, and DuckDB slows before that.
_MAX_TERMS = 12

NEXT_LINE = "\n      "  # within the expression of one column


def identifier(name: str) -> str:
    if not name or "\0" in name:
        raise InputError(f"SQL cannot name a table or column {name!r}; rename it")
    return '"' + name.replace('"', '""') + '"'


def string(text: str) -> str:
    r"""Write text as a literal. Control characters would act on a terminal, so they are escaped.

    SQLite and DuckDB share no escape in literals, but both read JSON.

    >>> print(string("it's"), string("a\x1b"))
    'it''s' ('"a\u001b"' ->> '$')
    """
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {text!r}; remove it and fit again")
    if not text.isprintable():
        return f"({string(json.dumps(text))} ->> '$')"
    return "'" + text.replace("'", "''") + "'"


def number(value: float) -> str:
    """Without an exponent, DuckDB reads a decimal of fixed width, and SQLite may divide integers.

    >>> number(0.35), number(40), number(-1e-7)
    ('0.35e0', '40e0', '-9.9999999999999995e-08')
    """
    value = float(value)
    # SQLite rounds twice as it parses, so past four decimals only 17 digits give the same double.
    is_short = abs(value) < 1e11 and round(value, 4) == value
    text = repr(value).removesuffix(".0") if is_short else f"{value:.17g}"
    return text if "e" in text else f"{text}e0"


def literal(value: bool | int | float | str) -> str:
    if isinstance(value, str):
        return string(value)
    return number(value) if isinstance(value, float) else str(value).upper()


def one_of(subject: str, literals: Iterable[str]) -> str:
    return f"{subject} IN ({', '.join(literals)})"


def type_is(cell: str, starts: Iterable[str]) -> str:
    """Test the first four letters of a cell's type, which each database names in its own way."""
    return one_of(f"substr(lower(typeof({cell})), 1, 4)", map(string, starts))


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
