"""Reading a column of numbers or dates in its format, and finding the format that cells show.

Cells that have a type, and text in the plainest form, are converted in bulk. Any other distinct
value goes through `read_quantity`, which defines what a cell means.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.table.cells import (
    MISSING_WORDS,
    POSIX_FIRST_YEAR,
    CellFormat,
    DecimalMark,
    as_float32,
    cell_text,
    describe_cell,
    distinct_values,
    float_widths,
    from_arrow,
    is_text,
)
from nsdt.table.levels import level_key
from nsdt.table.parsing import (
    AMBIGUOUS,
    format_date,
    is_price_in_thousands,
    parse_date,
    parse_number,
)

_NO_FORMAT = CellFormat()
_FLAGS = {"true": 1.0, "false": 0.0}
_SMALLEST_SERIAL = 1000  # a smaller number among dates is a stray, not a count of days or seconds

Setting = Literal["decimal", "day_first", "unit", "serial"]


class Conflict(NamedTuple):
    """A well-formed cell that contradicts the column's format, or is ambiguous under it."""

    setting: Setting
    reason: str  # ends with what the user can do


class Cell(NamedTuple):
    value: float | Conflict | None  # None if it is unreadable
    unit: str | None = None
    decimal: str | None = None  # the mark that it shows, if it is a number with only one
    has_short_year: bool = False


AMBIGUOUS_NUMBER = Conflict(
    "decimal",
    "which could have decimals or thousands; name the decimal mark with --decimal . or --decimal ,",
)
AMBIGUOUS_DATE = Conflict(
    "day_first", "and nothing shows which is the day; give --day-first or --month-first"
)
_SERIAL = Conflict(
    "serial",
    "a number where the model has dates; if it is a spreadsheet's serial number or a count of "
    "seconds, convert the column to dates",
)


def read_quantity(value: Any, cell_format: CellFormat, is_date: bool, usual: float) -> Cell:
    """Read one cell that is not missing. `usual` is the column's median in training, or 0."""
    if isinstance(value, str):
        return _read_text(value, cell_format, is_date, usual)
    with suppress(ValueError, OverflowError):  # past the range of a float or a timestamp
        if isinstance(value, timedelta | np.timedelta64):
            return Cell(None if is_date else pd.Timedelta(value) / pd.Timedelta(1, "s"))
        if isinstance(value, date | np.datetime64):
            return _read_date(pd.Timestamp(value).isoformat()) if is_date else Cell(None)
        if isinstance(value, Real | Decimal | np.bool_):
            if not is_date:
                return Cell(float(value))
            # Of typed numbers, only 20240131 is a date. A year alone is one only as text.
            return _read_date(cell_text(value)) if float(value) > 9999 else _serial(value)
    return Cell(None)


@lru_cache(maxsize=1024)
def code_values(code: str, is_date: bool) -> tuple[float, ...]:
    """Return the values that a code for missing stands for; none if it is a word.

    >>> code_values("-999", False), code_values("-9.9", False), code_values("refused", False)
    ((-999.0,), (-9.9, -9.899999618530273), ())
    """
    value = _read_text(code, _NO_FORMAT, is_date, usual=0.0).value
    if not isinstance(value, float):
        return ()
    return (value,) if is_date else float_widths(value)


def with_missing_codes(cell_format: CellFormat, codes: Iterable[str], is_date: bool) -> CellFormat:
    """Add codes that are written in the column's own format, such as 31/12/1900 or 9.999."""
    stored = list(cell_format.missing_codes)
    for code in map(str.strip, codes):
        value = _read_text(code, cell_format, is_date, usual=0.0).value
        plain_values = code_values(code, is_date)
        if not isinstance(value, float):
            stored.append(code)
            continue
        if not plain_values or plain_values[0] == value:
            stored.append(code)
        stored.append(format_date(value) if is_date else cell_text(value))
    return replace(cell_format, missing_codes=tuple(dict.fromkeys(stored)))


def _read_text(text: str, cell_format: CellFormat, is_date: bool, usual: float) -> Cell:
    if is_date:
        return _read_date(text, cell_format)
    by_decimal, unit, has_suffix = parse_number(text)
    if not by_decimal or (has_suffix and not cell_format.has_suffixes):
        return Cell(_FLAGS.get(level_key(text)))
    value = _choose_number(text, by_decimal, cell_format.decimal)
    if isinstance(value, float) and unit and unit != cell_format.unit and value != 0:
        if cell_format.unit:
            reason = f"but training had {cell_format.unit}; use one unit throughout"
            return Cell(Conflict("unit", reason))
        if unit == "%" and usual > max(1, 10 * abs(value)):  # it learned 12% as 12, not as 0.12
            reason = f"but the model knows it as plain numbers around {usual:g}; remove the % signs"
            return Cell(Conflict("unit", reason))
    return Cell(value, unit, next(iter(by_decimal)) if len(by_decimal) == 1 else None)


def _choose_number(
    text: str, by_decimal: dict[str, float], decimal: str | None
) -> float | Conflict:
    if decimal in by_decimal:
        return by_decimal[decimal]
    mark, value = next(iter(by_decimal.items()))
    if decimal is not None:
        return Conflict(
            "decimal",
            f"but the model's decimal mark is {decimal!r}; for a file that has {mark!r}, give "
            f"--decimal {mark}",
        )
    if len(set(by_decimal.values())) == 1 or "." in text or is_price_in_thousands(text):
        return value  # with a decimal point, if it could have either
    return AMBIGUOUS_NUMBER


def _read_date(text: str, cell_format: CellFormat = _NO_FORMAT) -> Cell:
    by_day_first, has_short_year = parse_date(text, cell_format.first_year)
    if not by_day_first:
        by_decimal, _, has_suffix = parse_number(text)
        return _serial(min(by_decimal.values())) if by_decimal and not has_suffix else Cell(None)
    (shown, seconds), day_first = next(iter(by_day_first.items())), cell_format.day_first
    if day_first is None:
        if len(set(by_day_first.values())) > 1:
            return Cell(AMBIGUOUS_DATE)
    elif day_first in by_day_first:
        seconds = by_day_first[day_first]
    else:
        ours, theirs = ("month", "day") if shown else ("day", "month")
        reason = (
            f"but the column has the {ours} first; for a file that has the {theirs} "
            f"first, give --{theirs}-first"
        )
        return Cell(Conflict("day_first", reason))
    return Cell(seconds, has_short_year=has_short_year)


def _serial(number: Any) -> Cell:
    has_eight_digits = 1e7 <= float(number) < 1e8  # an invalid date such as 20240231 or 99999999
    is_serial = _SMALLEST_SERIAL <= float(number) < math.inf and not has_eight_digits
    return Cell(_SERIAL if is_serial else None)


_PLAIN_NUMBER = r"-?[0-9]+(?:[{decimal}][0-9]+)?(?:e[-+]?[0-9]{{1,2}})?"
_PLAIN_DATE = (
    r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}(?::[0-5][0-9]){2}(?:\.[0-9]{1,6})?Z?)?"
)
_PAST_TWELVE = r"(?:1[3-9]|[23]\d)"
_YEARS_AHEAD = 15  # how far in the future the middle of a column of two-digit years may lie
N_VOTES = 50  # cells that are parsed to find a decimal mark
_C_NAN = re.compile(r"[+-]?nan(?:\(\w*\))?", re.ASCII)  # as C prints it, and Arrow reads it in bulk


@dataclass(eq=False)
class Quantities:
    """A column as floats, dates in seconds since 1970, and what was noticed in reading it."""

    values: NDArray[np.float64]  # NaN where a cell is missing or unreadable
    is_unreadable: NDArray[np.bool_]
    conflicts: dict[Setting, str] = field(default_factory=dict)  # a message for the first of each
    units: dict[str, int] = field(default_factory=dict)  # the position of the first of each
    has_short_year: NDArray[np.bool_] | None = None  # None if all cells were converted in bulk


def read_quantities(
    cells: pd.Series, cell_format: CellFormat, *, is_date: bool, usual: float = 0.0
) -> Quantities:
    """Read numbers or dates. `usual` is the column's median in training, if it is known.

    If the format has no order of day and month, an order that the cells show is used.
    """
    cells = from_arrow(cells)
    values, is_left = _convert_in_bulk(cells, cell_format, is_date)
    result = Quantities(values, np.zeros(len(cells), dtype=bool))
    if is_left is not None and is_left.any():
        _read_the_rest(result, cells, np.flatnonzero(is_left), cell_format, is_date, usual)
    is_open = "day_first" in result.conflicts and cell_format.day_first is None
    if is_open and (day_first := shown_day_first(cells)) is not None:
        return read_quantities(cells, replace(cell_format, day_first=day_first), is_date=True)
    for code in cell_format.missing_codes:
        coded = code_values(code, is_date)
        if cells.dtype.name.lower() == "float32":  # where 99999999 is stored as 100000000
            coded = tuple(map(as_float32, coded))
        if (is_code := np.isin(result.values, coded)).any():
            result.values = np.where(is_code, np.nan, result.values)
    return result


def shown_decimal(cells: pd.Series) -> DecimalMark | None:
    """Return the mark of most of the numbers that can have only one, such as 2,5."""
    if cells.dtype.kind != "O":
        return None
    text = text_of(cells)
    marked = text[text.str.contains(".", regex=False) | text.str.contains(",", regex=False)]
    clear = marked[~marked.str.fullmatch(AMBIGUOUS) & marked.str.contains(r"\d")]
    votes = Counter("".join(parse_number(cell).by_decimal) for cell in clear[:N_VOTES])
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


def centred_first_year(seconds: NDArray[np.float64]) -> int:
    """Return the first year of the hundred years that are centred on these dates."""
    years = _years(seconds)
    middle = (years.min() + years.max()) // 2 if np.ptp(years) < 100 else np.median(years)
    return int(np.clip(middle - 49, 1, 9900))


def learn_first_year(cells: pd.Series, read: Quantities) -> int:
    """Return the `first_year` that keeps a column of dates together, given a first reading."""
    is_known = np.isfinite(read.values)
    if read.has_short_year is None or not (is_short := read.has_short_year & is_known).any():
        return centred_first_year(read.values[is_known]) if is_known.any() else POSIX_FIRST_YEAR
    short = np.unique(_years(read.values[is_short]) % 100)
    if len(short) == 100:
        raise InputError(
            f"{describe_cell(cells[is_short])}, and its two-digit years fill a whole century; "
            "write them with four digits"
        )
    # The column starts after the largest gap between its years, counted around the century.
    gaps = np.diff(short, append=short[0] + 100)
    middle = short[(gaps.argmax() + 1) % len(short)] + (100 - gaps.max()) // 2
    latest = date.today().year + _YEARS_AHEAD
    return int(latest - (latest - middle) % 100 - 49)


def _years(seconds: NDArray[np.float64]) -> NDArray[np.int64]:
    return seconds.astype("datetime64[s]").astype("datetime64[Y]").astype(np.int64) + 1970


def find_ambiguous_number(cells: pd.Series) -> int | None:
    """Return the position of the first text such as 1.234, which has decimals or thousands."""
    if cells.dtype.kind != "O":
        return None
    candidates = np.flatnonzero(text_of(cells).str.fullmatch(AMBIGUOUS))
    for position in candidates.tolist():
        if len(parse_number(cells.iloc[position]).by_decimal) == 2:
            return position
    return None


def ambiguous_number_message(cells: pd.Series, position: int) -> str:
    return f"{describe_cell(cells, position)}, {AMBIGUOUS_NUMBER.reason}"


def has_percent_sign(cells: pd.Series) -> NDArray[np.bool_]:
    return text_of(cells).str.contains("[%\uff05]").to_numpy(dtype=bool)


def text_of(cells: pd.Series) -> pd.Series:
    """Return the cells that are text, with an empty text in place of any other."""
    if is_text(cells):
        return cells.fillna("") if cells.hasnans else cells
    text = [cell if isinstance(cell, str) else "" for cell in cells.tolist()]
    return pd.Series(text, cells.index, "str", cells.name)


def _convert_in_bulk(
    cells: pd.Series, cell_format: CellFormat, is_date: bool
) -> tuple[NDArray[np.float64], NDArray[np.bool_] | None]:
    """Convert typed cells and plain text. Also return a mask of the cells that remain."""
    kind = cells.dtype.kind
    if kind == ("M" if is_date else "m"):
        return _seconds(cells), None
    if not is_date and kind in "iufb":
        return cells.to_numpy(dtype=np.float64, na_value=np.nan), None
    values = np.full(len(cells), np.nan)
    if not is_text(cells):
        return values, cells.notna().to_numpy()
    if not is_date and cell_format.decimal != ",":
        with suppress(pa.ArrowInvalid):  # most columns are plain throughout
            return _floats(cells), None
    text = text_of(cells)
    pattern = _PLAIN_DATE if is_date else _PLAIN_NUMBER.format(decimal=cell_format.decimal or ".")
    is_plain = text.str.fullmatch(pattern).to_numpy(dtype=bool)
    if is_date:
        moments = pd.to_datetime(text[is_plain], format="ISO8601", utc=True, errors="coerce")
        values[is_plain] = _seconds(moments)
    else:
        values[is_plain] = _floats(text[is_plain].str.replace(",", ".", regex=False))
    return values, np.isnan(values) & (text != "").to_numpy(dtype=bool)


def _read_the_rest(
    result: Quantities,
    cells: pd.Series,
    positions: NDArray[np.intp],
    cell_format: CellFormat,
    is_date: bool,
    usual: float,
) -> None:
    """Read each distinct value at these positions once, and add what it shows to the result."""
    rest = cells.iloc[positions]
    indices, distinct = distinct_values(rest)
    used, firsts, indices = np.unique(indices, return_index=True, return_inverse=True)
    code_of_key = {level_key(code): code for code in cell_format.missing_codes}
    values, has_decimal_comma = np.full(len(used), np.nan), False
    is_unreadable, has_short_year = np.zeros((2, len(used)), dtype=bool)
    for number in firsts.argsort().tolist():  # in the order of the rows, so messages name the first
        value, position = distinct[used[number]], int(positions[firsts[number]])
        key = level_key(cell_text(value))
        # A code that is a number is matched by value: 1.000 may be a thousand, and not 1.
        is_word = key in code_of_key and (is_date or not code_values(code_of_key[key], False))
        if is_word or key in MISSING_WORDS or _C_NAN.fullmatch(key):
            continue
        cell = read_quantity(value, cell_format, is_date, usual)
        if isinstance(cell.value, float):
            values[number], has_short_year[number] = cell.value, cell.has_short_year
            has_decimal_comma |= cell.decimal == ","
            if cell.unit and cell.value != 0:
                result.units.setdefault(cell.unit, position)
        elif key not in code_of_key:
            is_unreadable[number] = True
            if cell.value is not None and cell.value.setting not in result.conflicts:
                message = f"{describe_cell(cells, position)}, {cell.value.reason}"
                result.conflicts[cell.value.setting] = message
    result.values[positions] = values[indices]
    result.is_unreadable[positions] = is_unreadable[indices]
    result.has_short_year = np.zeros(len(cells), dtype=bool)
    result.has_short_year[positions] = has_short_year[indices]
    # Alone, 1.234 is read with a decimal point. Beside 2,5 that would be a guess, so it is refused.
    if has_decimal_comma and cell_format.decimal is None:
        ambiguous = find_ambiguous_number(cells)
        if ambiguous is not None:
            result.conflicts.setdefault("decimal", ambiguous_number_message(cells, ambiguous))


def _seconds(cells: pd.Series) -> NDArray[np.float64]:
    """Return durations in seconds, and moments in seconds since 1970."""
    if cells.dtype.kind == "M":
        cells = pd.to_datetime(cells, utc=True).dt.tz_localize(None) - pd.Timestamp(0, unit="s")
    return cells.dt.total_seconds().to_numpy(dtype=np.float64, na_value=np.nan)


def _floats(text: pd.Series) -> NDArray[np.float64]:
    return pa.array(text.array, from_pandas=True).cast(pa.float64()).to_numpy(zero_copy_only=False)
