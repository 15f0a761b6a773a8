"""The reading of cells that the graph leaves to its caller."""

from collections.abc import Callable, Sequence

from nsdt.rules.text import quoted
from nsdt.table.columns import Column

_NOTES: list[tuple[Callable[[Column], bool], str]] = [
    (
        lambda c: c.type == "numeric" and not c.is_date,
        "give doubles, with NaN for missing; the graph reads no number from text",
    ),
    (
        lambda c: c.type == "numeric" and c.is_date,
        "give doubles of seconds since 1970 in UTC, with NaN for missing; the graph reads no date",
    ),
    (lambda c: c.cell_format.unit == "%", "give 12% as 0.12"),
    (lambda c: c.type == "categorical", "give strings, with an empty one for missing"),
    (
        lambda c: c.type == "categorical" and not all(map(str.isascii, c.levels)),
        "a level outside ASCII may count as unseen if its accents are encoded in a mix of ways",
    ),
]


def caveats(columns: Sequence[Column]) -> list[str]:
    if not columns:
        return ["the model has no rules, so the graph has no inputs, and gives one row"]
    notes = [([quoted(c.name) for c in columns if applies(c)], note) for applies, note in _NOTES]
    return [f"{', '.join(names)}: {note}" for names, note in notes if names]
