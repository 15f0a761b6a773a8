"""Reading numbers as people write them: 1,234.5 and 1.234,5 and $12 and 12% and (12)."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

import pandas as pd
import pyarrow as pa

from nsdt.errors import InputError
from nsdt.io.cells import first_of, is_text

_GAP = "[ '’\u00a0\u202f\u2009]"
_CURRENCY = "(?:[A-Z]{0,2}[$]|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF)"
_EITHER = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # a thousand times more with one mark than with the other
_OTHER_MARK = {".": ",", ",": "."}
_N_LOOKED_AT = 50

# In turn, these remove a currency or percent sign and put a plain minus before a negative number.
_TO_BARE = [
    (f"{_GAP}?(?:{_CURRENCY}|%$){_GAP}?", ""),
    ("[−–]", "-"),
    ("∞", "inf"),
    (r"^\((.+)\)$|^(.*\d)-$", r"-\1\2"),
]


def _pattern(mark: str) -> str:
    gaps = f"[{_OTHER_MARK[mark]}]", _GAP
    groups = "|".join(rf"[1-9]\d{{0,2}}(?:{gap}\d{{3}})+" for gap in gaps)
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" * (mark == ".")
    digits = rf"(?:\d+|{groups}{lakhs})(?:[{mark}]\d*)?|[{mark}]\d+"
    number = rf"(?i)[+-]?(?:(?:{digits})(?:e[+-]?\d+)?|inf|infinity)"
    return number.replace(r"\d", "[0-9]")  # Arrow converts no other script's digits


_PATTERNS = {mark: _pattern(mark) for mark in ".,"}


class NumberReader:
    """Reads the numbers of one file, and remembers which decimal marks its columns have shown."""

    def __init__(self, decimal: str | None, separator: str | None) -> None:
        self._decimal, self._separator = decimal, separator
        self.marks: dict[str, str] = {}  # by column

    def survey(self, columns: Iterable[pd.Series]) -> None:
        """Look at the top of every column first, since one can settle the mark of another."""
        for cells in columns:
            if is_text(cells) and cells.name not in self.marks:
                self._look(cells.name, cells.iloc[:1000].tolist())

    def read(self, cells: pd.Series) -> pd.Series:
        """Return the cells, none of them missing, as floats with NaN for what is no number."""
        if not is_text(cells):
            return cells if cells.dtype.kind == "f" else pd.Series(float("nan"), cells.index)
        is_settled = (self._decimal or self.marks.get(cells.name)) == "."
        if is_settled or not cells.str.contains(".", regex=False).any():
            with suppress(pa.ArrowInvalid):  # most columns are plain, and need no pattern
                return _floats(cells)
        bare = _bare(cells)
        mark = self._mark(cells, bare)
        digits = bare.where(bare.str.fullmatch(_PATTERNS[mark]))
        digits = digits.str.replace(f"{_GAP}|[{_OTHER_MARK[mark]}]", "", regex=True)
        digits = digits.str.replace(mark, ".", regex=False)
        if bare is cells:
            return _floats(digits)
        is_percent = cells.str.endswith("%") & digits.str.fullmatch(r"[-+.\d]+")
        values = _floats(digits.mask(is_percent, digits + "e-2"))
        _check_units(cells[values.notna() & (values != 0)])
        return values

    def _look(self, name: str, cells: list[str]) -> None:
        marked = islice((cell for cell in cells if "." in cell or "," in cell), _N_LOOKED_AT)
        votes = Counter(map(possible_marks, marked))
        if (votes["."] or votes[","]) and votes[""] < votes.total() / 2:
            self.marks[name] = "." if votes["."] >= votes[","] else ","

    def _mark(self, cells: pd.Series, bare: pd.Series) -> str:
        if mark := self._decimal or self.marks.get(cells.name):
            return mark
        is_unclear = bare.str.fullmatch(_EITHER)
        clear = bare[~is_unclear & bare.str.fullmatch(r"[-+\d].*[.,].*\d|[.,]\d+")]
        self._look(cells.name, clear.iloc[:_N_LOOKED_AT].tolist())
        if cells.name in self.marks:
            return self.marks[cells.name]
        unclear = cells[is_unclear]
        elsewhere = set(self.marks.values())
        if unclear.empty:
            return "."
        # Without semicolons or any decimal comma, nobody means a thousand by 1.234.
        if not elsewhere and self._separator != ";" and not unclear.str.contains(",").any():
            return "."
        if len(elsewhere) == 1:
            return elsewhere.pop()
        raise InputError(
            f"{first_of(unclear)}, which could have decimals or thousands; "
            "name the decimal mark with --decimal . or --decimal ,"
        )


def possible_marks(cell: str) -> str:
    """Return the decimal marks with which this cell is a number.

    >>> [possible_marks(cell) for cell in ("1.5", "1,5 €", "1,500", "many")]
    ['.', ',', '.,', '']
    """
    if cell.strip("0123456789.,"):
        for pattern, replacement in _TO_BARE:
            cell = re.sub(pattern, replacement, cell)
    return "".join(mark for mark in ".," if re.fullmatch(_PATTERNS[mark], cell))


def _bare(cells: pd.Series) -> pd.Series:
    if cells.str.contains(r"[^-\d.,]|-$").any():
        for pattern, replacement in _TO_BARE:
            cells = cells.str.replace(pattern, replacement, regex=True)
    return cells


def _floats(text: pd.Series) -> pd.Series:
    values = pa.array(text.array).cast(pa.float64())
    return pd.Series(values.to_numpy(zero_copy_only=False), text.index, name=text.name)


def _check_units(cells: pd.Series) -> None:
    way_out = "use one unit throughout, or leave the column out with --drop"
    is_percent = cells.str.endswith("%")
    if is_percent.any() and not is_percent.all():
        odd = cells[is_percent != (is_percent.mean() > 0.5)]
        raise InputError(f"{first_of(odd)}, but only some cells are percentages; {way_out}")
    priced = cells[cells.str.contains(_CURRENCY)]
    signs = priced.str.replace(r"[^A-Z$€£¥₹₩₽₺]", "", regex=True)
    if signs.nunique() > 1:
        odd = priced[signs != signs.iloc[0]]
        raise InputError(f"{first_of(odd)}, but other cells are in {signs.iloc[0]}; {way_out}")
