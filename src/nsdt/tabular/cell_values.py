"""What one cell of a column of numbers or dates means, given the column's format."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from nsdt.tabular.cell_format import CellFormat
from nsdt.tabular.cells import cell_text
from nsdt.tabular.dates import format_date, parse_date
from nsdt.tabular.levels import level_key
from nsdt.tabular.numbers import is_price_in_thousands, parse_number

_FLAGS = {"true": 1.0, "false": 0.0}
_SMALLEST_SERIAL = 1000  # a smaller number among dates is a stray, not a count of days or seconds

Setting = Literal["decimal", "day_first", "unit", "serial"]


class Conflict(NamedTuple):
    """A cell that is well formed, but that the column's format cannot read, or not in one way."""

    setting: Setting
    reason: str  # with the way out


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
            return _read_date(pd.Timestamp(value).isoformat(), None) if is_date else Cell(None)
        if isinstance(value, Real | Decimal | np.bool_):
            if not is_date:
                return Cell(float(value))
            # Of typed numbers, only 20240131 is a date. A year alone is one only as text.
            return _read_date(cell_text(value), None) if float(value) > 9999 else _serial(value)
    return Cell(None)


@lru_cache(maxsize=1024)
def code_values(code: str, is_date: bool) -> tuple[float, ...]:
    """Return the values that a code for missing stands for; none if it is a word.

    >>> code_values("-999", False), code_values("-9.9", False), code_values("refused", False)
    ((-999.0,), (-9.9, -9.899999618530273), ())
    """
    value = _read_text(code, CellFormat(), is_date, usual=0.0).value
    if not isinstance(value, float):
        return ()
    if is_date or value.is_integer():
        return (value,)
    return tuple(dict.fromkeys([value, as_float32(value)]))  # a table may hold it as float32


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


def as_float32(value: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(value))


def _read_text(text: str, cell_format: CellFormat, is_date: bool, usual: float) -> Cell:
    if is_date:
        return _read_date(text, cell_format.day_first)
    by_decimal, unit = parse_number(text)
    if not by_decimal:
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


def _read_date(text: str, day_first: bool | None) -> Cell:
    by_day_first, has_short_year = parse_date(text)
    if not by_day_first:
        numbers = list(parse_number(text).by_decimal.values())
        return _serial(numbers[0]) if numbers else Cell(None)
    shown, seconds = next(iter(by_day_first.items()))
    if day_first is None:
        if len(set(by_day_first.values())) > 1:
            return Cell(AMBIGUOUS_DATE)
    elif day_first in by_day_first:
        seconds = by_day_first[day_first]
    else:
        ours, theirs = ("month", "day") if shown else ("day", "month")
        reason = (
            f"but the model's dates have the {ours} first; for a file that has the {theirs} "
            f"first, give --{theirs}-first"
        )
        return Cell(Conflict("day_first", reason))
    return Cell(seconds, has_short_year=has_short_year)


def _serial(number: Any) -> Cell:
    is_serial = _SMALLEST_SERIAL <= float(number) < math.inf and not _has_date_digits(number)
    return Cell(_SERIAL if is_serial else None)


def _has_date_digits(number: Any) -> bool:
    """20240231 and 99999999 are unreadable dates, and no count of days or seconds."""
    return 1e7 <= float(number) < 1e8
