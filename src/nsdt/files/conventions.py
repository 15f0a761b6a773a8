"""Finding a file's decimal mark and its order of day and month from the cells that show them."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

from nsdt.errors import InputError
from nsdt.table.cells import DecimalMark
from nsdt.table.parsing import AMBIGUOUS, is_price_in_thousands, parse_number
from nsdt.table.quantities import ambiguous_number_message, find_ambiguous_number, text_of

_N_TOP_ROWS = 1000
_N_VOTES = 50
_FEW_LEVELS = 10
_PAST_TWELVE = r"(?:1[3-9]|[23]\d)"


class DecimalMarks:
    """The decimal marks that the numeric columns of one file have shown."""

    def __init__(self, separator: str | None) -> None:
        self._separator = separator
        self._shown: dict[str, DecimalMark] = {}  # by column

    def survey(self, columns: Iterable[pd.Series]) -> None:
        """Look at the top of every numeric column, since one can settle the mark of another."""
        for cells in columns:
            if mark := self._shown.get(cells.name) or _shown_decimal(cells.iloc[:_N_TOP_ROWS]):
                self._shown[cells.name] = mark

    def may_be_levels(self, cells: pd.Series) -> bool:
        """Whether a few repeated values such as "1,2" may be the ticked boxes of a form."""
        top = cells.iloc[:_N_TOP_ROWS]
        has_few = top.nunique() <= min(_FEW_LEVELS, len(top) / 2)
        return has_few and self._separator != ";" and _shown_decimal(top) == ","

    def of(self, cells: pd.Series) -> DecimalMark | None:
        """Return a numeric column's mark, or None if the file has no number that has one."""
        if own := self._shown.get(cells.name) or _shown_decimal(cells):
            return own
        elsewhere = set(self._shown.values())
        if len(elsewhere) == 1:
            return elsewhere.pop()
        position = find_ambiguous_number(cells)
        if position is None:
            return None
        if not elsewhere and self._separator != ";":
            # Without semicolons or any decimal comma, nobody means a thousand by 1.234.
            text = text_of(cells)
            with_comma = text[text.str.fullmatch(AMBIGUOUS) & text.str.contains(",", regex=False)]
            if all(map(is_price_in_thousands, with_comma.iloc[:_N_VOTES].tolist())):
                return "."
        raise InputError(ambiguous_number_message(cells, position))


def _shown_decimal(cells: pd.Series) -> DecimalMark | None:
    """Return the mark of most of the numbers that can have only one, such as 2,5."""
    if cells.dtype.kind != "O":
        return None
    text = text_of(cells)
    marked = text[text.str.contains(".", regex=False) | text.str.contains(",", regex=False)]
    clear = marked[~marked.str.fullmatch(AMBIGUOUS) & marked.str.contains(r"\d")]
    votes = Counter("".join(parse_number(cell).by_decimal) for cell in clear[:_N_VOTES])
    if (votes["."] or votes[","]) and votes[""] < votes.total() / 2:
        return "." if votes["."] >= votes[","] else ","
    return None


def shown_day_first(cells: pd.Series) -> bool | None:
    """Return whether days past 12 stand first or second in a column of dates, or None."""
    if cells.dtype.kind != "O":
        return None
    text = text_of(cells).drop_duplicates()
    n_first = text.str.contains(rf"^\D*{_PAST_TWELVE}[-/.]\d\d?[-/.]\d\d").sum()
    n_second = text.str.contains(rf"^\D*\d\d?[-/.]{_PAST_TWELVE}[-/.]\d\d").sum()
    return None if n_first == n_second else bool(n_first > n_second)
