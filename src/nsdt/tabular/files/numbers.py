"""Reading numbers as people write them: 1,234.5 and 1.234,5 and $12 and 12% and (12)."""

from collections.abc import Iterable
from contextlib import suppress

import pandas as pd
import pyarrow as pa

from nsdt.errors import InputError
from nsdt.tabular.files.cells import first_of, is_text

_GAP = "[ '’\u00a0\u202f\u2009]"
_CURRENCY = "(?:[A-Z]{0,2}[$]|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF)"
_EITHER = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # a thousand times more with one mark than with the other
_OTHER_MARK = {".": ",", ",": "."}


def _pattern(mark: str) -> str:
    groups = "|".join(
        rf"[1-9]\d{{0,2}}(?:{gap}\d{{3}})+" for gap in (f"[{_OTHER_MARK[mark]}]", _GAP)
    )
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" * (mark == ".")
    digits = rf"(?:\d+|{groups}{lakhs})(?:[{mark}]\d*)?|[{mark}]\d+"
    return rf"(?i)[+-]?(?:(?:{digits})(?:e[+-]?\d+)?|inf|infinity)"


class NumberReader:
    """Reads the numbers of one file, and remembers which decimal marks its columns have shown."""

    def __init__(self, decimal: str | None, separator: str | None) -> None:
        self._decimal, self._separator = decimal, separator
        self.marks: dict[str, str] = {}  # by column

    def survey(self, columns: Iterable[pd.Series]) -> None:
        """Look at the top of every column first, since one can settle the mark of another."""
        for cells in columns:
            if is_text(cells) and cells.name not in self.marks:
                self._look(cells.head(1000))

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
        digits = bare.where(bare.str.fullmatch(_pattern(mark)))
        digits = digits.str.replace(f"{_GAP}|[{_OTHER_MARK[mark]}]", "", regex=True)
        digits = digits.str.replace(mark, ".", regex=False)
        is_percent = cells.str.endswith("%") & digits.str.fullmatch(r"[-+.\d]+")
        values = _floats(digits.mask(is_percent, digits + "e-2"))
        _check_units(cells[values.notna() & (values != 0)])
        return values

    def _look(self, cells: pd.Series) -> None:
        marked = cells[cells.str.contains("[.,]")]
        if marked.empty:
            return
        bare = _bare(marked)
        with_point, with_comma = (bare.str.fullmatch(_pattern(mark)) for mark in ".,")
        n_points, n_commas = (with_point & ~with_comma).sum(), (with_comma & ~with_point).sum()
        if (n_points or n_commas) and (with_point | with_comma).mean() > 0.5:
            self.marks[cells.name] = "." if n_points >= n_commas else ","

    def _mark(self, cells: pd.Series, bare: pd.Series) -> str:
        if not self._decimal and cells.name not in self.marks:
            self._look(cells)
        if mark := self._decimal or self.marks.get(cells.name):
            return mark
        unclear = cells[bare.str.fullmatch(_EITHER)]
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


def like_numbers(cells: pd.Series) -> pd.Series:
    """Whether each cell is a number with one decimal mark or the other."""
    bare = _bare(cells)
    return bare.str.fullmatch(_pattern(".")) | bare.str.fullmatch(_pattern(","))


def _bare(cells: pd.Series) -> pd.Series:
    """Remove currency and percent signs, and put a plain minus in front of negative numbers."""
    if not cells.str.contains(r"[^\d.,]").any():
        return cells
    bare = cells.str.replace(f"{_GAP}?(?:{_CURRENCY}|%$){_GAP}?", "", n=1, regex=True)
    bare = bare.str.replace("[−–]", "-", regex=True).str.replace("∞", "inf", regex=False)
    return bare.str.replace(r"^\((.+)\)$|^(.*\d)-$", r"-\1\2", regex=True)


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
