"""Reading a column of numbers or dates. Each cell's value depends on that cell and its format.

Cells that have a type, and text in the plainest form, are converted in bulk. Any other distinct
value goes through `cell_values.read_quantity`, which defines what a cell means.
"""

import re
import time
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from nsdt.tabular.cell_format import MISSING_WORDS, CellFormat
from nsdt.tabular.cell_values import (
    AMBIGUOUS_NUMBER,
    Setting,
    as_float32,
    code_values,
    read_quantity,
)
from nsdt.tabular.cells import cell_text, describe_cell, distinct_values, from_arrow, is_text
from nsdt.tabular.dates import FIRST_SHORT_YEAR, format_date
from nsdt.tabular.levels import level_key
from nsdt.tabular.numbers import AMBIGUOUS, parse_number

_PLAIN_NUMBER = r"-?[0-9]+(?:[{decimal}][0-9]+)?(?:e[-+]?[0-9]{{1,2}})?"
_PLAIN_DATE = (
    r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}(?::[0-5][0-9]){2}(?:\.[0-9]{1,6})?Z?)?"
)
_C_NAN = re.compile(r"[+-]?nan(?:\(\w*\))?", re.ASCII)  # as C prints it, and Arrow reads it in bulk


@dataclass(eq=False)
class Quantities:
    """A column as floats, dates in seconds since 1970, and what was noticed in reading it."""

    values: NDArray[np.float64]  # NaN where a cell is missing or unreadable
    is_unreadable: NDArray[np.bool_]
    conflicts: dict[Setting, str] = field(default_factory=dict)  # a message for the first of each
    units: dict[str, int] = field(default_factory=dict)  # the position of the first of each
    has_decimal_comma: bool = False
    matched_codes: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)


def read_quantities(
    cells: pd.Series, cell_format: CellFormat, *, is_date: bool, usual: float = 0.0
) -> Quantities:
    """Read numbers or dates. `usual` is the column's median in training, if it is known."""
    cells = from_arrow(cells)
    values, is_left = _convert_in_bulk(cells, cell_format, is_date)
    result = Quantities(values, np.zeros(len(cells), dtype=bool))
    if is_left is not None and is_left.any():
        _read_the_rest(result, cells, np.flatnonzero(is_left), cell_format, is_date, usual)
    for code in cell_format.missing_codes:
        coded = code_values(code, is_date)
        if cells.dtype.name.lower() == "float32":  # where 99999999 is stored as 100000000
            coded = tuple(map(as_float32, coded))
        if (is_code := np.isin(result.values, coded)).any():
            result.values = np.where(is_code, np.nan, result.values)
            result.matched_codes.add(code)
    return result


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


def text_of(cells: pd.Series) -> pd.Series:
    """Return the cells that are text, with an empty text in place of any other."""
    if is_text(cells):
        return cells.fillna("") if cells.hasnans else cells
    text = [cell if isinstance(cell, str) else "" for cell in cells.tolist()]
    return pd.Series(text, cells.index, "str", cells.name)


def _convert_in_bulk(
    cells: pd.Series, cell_format: CellFormat, is_date: bool
) -> tuple[NDArray[np.float64], NDArray[np.bool_] | None]:
    """Return the values that need no closer look, and a mask of the cells that do."""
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
    values, is_unreadable = np.full(len(used), np.nan), np.zeros(len(used), dtype=bool)
    now = time.time()
    for number in firsts.argsort().tolist():  # in the order of the rows, so messages name the first
        value, position = distinct[used[number]], int(positions[firsts[number]])
        key = level_key(cell_text(value))
        # A code that is a number is matched by value: 1.000 may be a thousand, and not 1.
        is_word = key in code_of_key and (is_date or not code_values(code_of_key[key], False))
        if is_word:
            result.matched_codes.add(code_of_key[key])
        if is_word or key in MISSING_WORDS or _C_NAN.fullmatch(key):
            continue
        cell = read_quantity(value, cell_format, is_date, usual)
        if isinstance(cell.value, float):
            values[number] = cell.value
            result.has_decimal_comma |= cell.decimal == ","
            if cell.unit and cell.value != 0:
                result.units.setdefault(cell.unit, position)
            if cell.has_short_year and cell.value > now and not result.warnings:
                result.warnings.append(_future_date_warning(cells, position, cell.value))
        elif key in code_of_key:
            result.matched_codes.add(code_of_key[key])
        else:
            is_unreadable[number] = True
            if cell.value is not None and cell.value.setting not in result.conflicts:
                message = f"{describe_cell(cells, position)}, {cell.value.reason}"
                result.conflicts[cell.value.setting] = message
    result.values[positions] = values[indices]
    result.is_unreadable[positions] = is_unreadable[indices]
    # Alone, 1.234 is read with a decimal point. Beside 2,5 that would be a guess, so it is refused.
    if result.has_decimal_comma and cell_format.decimal is None:
        ambiguous = find_ambiguous_number(cells)
        if ambiguous is not None:
            result.conflicts.setdefault("decimal", ambiguous_number_message(cells, ambiguous))


def _future_date_warning(cells: pd.Series, position: int, seconds: float) -> str:
    return (
        f"{describe_cell(cells, position)}, which is read as {format_date(seconds)[:10]}, in the "
        f"future: two-digit years run from {FIRST_SHORT_YEAR} to {FIRST_SHORT_YEAR + 99}. If that "
        "is wrong, write the years with four digits"
    )


def _seconds(cells: pd.Series) -> NDArray[np.float64]:
    """Return durations in seconds, and moments in seconds since 1970."""
    if cells.dtype.kind == "M":
        cells = pd.to_datetime(cells, utc=True).dt.tz_localize(None) - pd.Timestamp(0, unit="s")
    return cells.dt.total_seconds().to_numpy(dtype=np.float64, na_value=np.nan)


def _floats(text: pd.Series) -> NDArray[np.float64]:
    return pa.array(text.array, from_pandas=True).cast(pa.float64()).to_numpy(zero_copy_only=False)
