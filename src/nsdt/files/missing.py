"""The warning for a --missing code that no cell has, which is usually a typing mistake."""

from collections.abc import Collection, Iterable

from nsdt.table.cells import CellFormat
from nsdt.table.quantities import with_missing_codes


def unmatched_code_warnings(
    name: str,
    given: Iterable[str],
    matched: Collection[str],
    cell_format: CellFormat | None = None,
    *,
    is_date: bool = False,
) -> list[str]:
    """`matched` has stored codes. Numbers and dates store theirs by their `cell_format`."""
    warnings = []
    for code in given:
        spellings = {code}
        if cell_format is not None:
            bare = CellFormat(decimal=cell_format.decimal, day_first=cell_format.day_first)
            spellings = set(with_missing_codes(bare, [code], is_date).missing_codes)
        if spellings.isdisjoint(matched):
            warnings.append(f"the --missing code {code!r} matches no cell of column {name!r}")
    return warnings
