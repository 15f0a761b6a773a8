"""Giving each column of a training table its final type: numbers, dates or categories.

This is done once, on all rows, so that the training and validation rows cannot disagree.
"""

import re
import unicodedata
import warnings
from collections.abc import Collection
from datetime import date, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.limits import MAX_COLUMNS, check_limit
from nsdt.table.cells import (
    MISSING_WORDS,
    NEVER_LEVELS,
    CellFormat,
    cell_text,
    distinct_values,
    from_arrow,
)
from nsdt.table.frames import as_frame
from nsdt.table.levels import LevelMatcher, level_key
from nsdt.table.parsing import is_written_like_a_date, parse_number
from nsdt.table.quantities import read_quantities

WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9]\d{0,17}))(?:[.,]0{1,2}|\.0{4,})?", re.ASCII)
LEADING_ZERO_CODE = re.compile(r"0\d{3,}")  # a postcode, say

_SHORT_CODE = re.compile(r"[A-Z]{2,5}")
_BOOLEANS = {"true": "True", "false": "False"}
_LARGEST_EXACT_INTEGER = 2**53
_FEW_LEVELS = 10

Kind = Literal["number", "date"]


def training_frame(X: Any) -> pd.DataFrame:
    """Return X with columns of numbers, dates, durations, booleans and categories only."""
    frame = as_frame(X)
    if frame.shape[1] == 0:
        raise InputError(
            f"X has 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required."
        )
    if len(frame) == 0:
        raise InputError("X has no rows to learn from")
    check_limit(frame.shape[1], MAX_COLUMNS, "columns", "select the useful ones first")
    if all(dtype.name in ("float64", "float32", "category") for dtype in frame.dtypes):
        return frame
    typed = {name: _with_final_type(cells).array for name, cells in frame.items()}
    return pd.DataFrame(typed, index=frame.index, copy=False)


def kind_of(value: Any) -> Kind | None:
    """Return what a cell could be, whichever decimal mark or order of day and month it has."""
    if isinstance(value, str):
        if is_written_like_a_date(value):
            return "date"
        return "number" if parse_number(value).by_decimal else None
    if isinstance(value, date | np.datetime64):
        return "date"
    is_number = isinstance(value, Real | Decimal | timedelta) and not isinstance(value, bool)
    return "number" if is_number else None


def to_categories(cells: pd.Series, missing_codes: Collection[str] = ()) -> pd.Series:
    """Return text as categories, with the usual spellings of missing made null.

    "None" is a level. So is "NA" among other short codes, such as "EU" and "APAC".
    """
    indices, values = distinct_values(cells)
    texts = [cell_text(value).strip() for value in values]
    words = {text for text in texts if text.lower() not in MISSING_WORDS}
    are_codes = all(map(_SHORT_CODE.fullmatch, words)) and not words & {"YES", "TRUE", "FALSE"}
    missing = {*NEVER_LEVELS, *map(level_key, missing_codes), *(() if are_codes else ["na"])}
    levels = [None if level_key(text) in missing else _plain(text) for text in texts]
    if {"True", "False"} & set(levels) and set(levels) <= {"True", "False", "1", "0", None}:
        levels = [{"1": "True", "0": "False"}.get(v or "", v) for v in levels]  # after fillna(0)
    return _categories(cells, indices, levels)


def match_levels(cells: pd.Series, matcher: LevelMatcher) -> pd.Series:
    """Return the cells as categories that are spelled as the matcher's levels are."""
    indices, values = distinct_values(cells)
    return _categories(cells, indices, [matcher.match_cell(value) for value in values])


def are_long_codes(cells: pd.Series, values: NDArray[np.float64]) -> bool:
    """Whether whole numbers repeat as levels do, and are too long for floats to tell apart."""
    if cells.dtype.kind == "f" or not (np.abs(values) > _LARGEST_EXACT_INTEGER).any():
        return False
    known = ~np.isnan(values)
    n_codes = len({level_key(cell_text(value)) for value in distinct_values(cells[known])[1]})
    return len(np.unique(values[known])) < n_codes <= max(known.sum() / 2, _FEW_LEVELS)


def typed_cells(cells: pd.Series, values: NDArray[np.float64], *, is_date: bool) -> pd.Series:
    """Return the `values` that were read from `cells` as a column of floats or of dates."""
    if is_date and cells.dtype.kind == "M":  # floats would round away its nanoseconds
        return pd.to_datetime(cells, utc=True).dt.tz_localize(None).mask(np.isnan(values))
    return pd.Series(_datetimes(values) if is_date else values, cells.index, name=cells.name)


def _datetimes(seconds: NDArray[np.float64]) -> NDArray[np.datetime64]:
    known = np.nan_to_num(seconds)
    whole = np.floor(known)
    microseconds = whole.astype(np.int64) * 10**6 + np.round((known - whole) * 1e6).astype(np.int64)
    return np.where(np.isnan(seconds), np.datetime64("NaT"), microseconds.view("datetime64[us]"))


def _with_final_type(cells: pd.Series) -> pd.Series:
    cells = from_arrow(cells)
    if cells.dtype.kind == "c":
        raise InputError(f"Complex data not supported: split column {cells.name!r} into two")
    if cells.dtype.kind in "iu":
        values = cells.to_numpy(dtype=np.float64, na_value=np.nan)
        return to_categories(cells) if are_long_codes(cells, values) else cells
    if cells.dtype.kind != "O" or cells.dtype.name == "category":
        return cells
    if pd.api.types.infer_dtype(cells) in ("floating", "mixed-integer-float"):
        return pd.to_numeric(cells).astype(np.float64)  # as in an array of mixed columns

    _, distinct = distinct_values(cells)
    present = [value for value in distinct if level_key(cell_text(value)) not in MISSING_WORDS]
    kind = kind_of(present[0]) if present else None
    if kind is None or any(kind_of(value) != kind for value in present):
        _warn_of_stray_words(cells, present)
        return to_categories(cells)
    texts = [value for value in present if isinstance(value, str)]
    if any(map(LEADING_ZERO_CODE.fullmatch, texts)):
        return to_categories(cells)
    # Digits that are all text may be codes. But pandas also leaves numbers as text for one blank.
    is_meant_as_text = len(texts) == len(distinct) or (
        kind == "date" and len(texts) == len(present)
    )
    read = read_quantities(cells, CellFormat(), is_date=kind == "date")
    # Only a fit of a file records a decimal comma. Without it, a later 1.200 would be misread.
    needs_format = read.conflicts or read.has_decimal_comma or len(read.units) > 1
    if is_meant_as_text or needs_format or read.is_unreadable.any():
        if len(present) > _FEW_LEVELS:
            _warn_of_text(cells, kind)
        return to_categories(cells)
    if are_long_codes(cells, read.values):
        return to_categories(cells)
    return typed_cells(cells, read.values, is_date=kind == "date")


def _warn_of_stray_words(cells: pd.Series, present: list[Any]) -> None:
    sample = present[:: len(present) // 100 + 1]
    for kind in ("number", "date"):
        n_alike = sum(kind_of(value) == kind for value in sample)
        if n_alike > _FEW_LEVELS and n_alike >= 0.75 * len(sample):
            _warn_of_text(cells, kind)


def _warn_of_text(cells: pd.Series, kind: str) -> None:
    convert = "pd.to_numeric" if kind == "number" else "pd.to_datetime"
    warnings.warn(
        f"column {cells.name!r} holds {kind}s as text, so they are taken as unordered levels; "
        f"convert it with {convert}, or to 'category' if that is meant",
        stacklevel=2,
    )


def _categories(
    cells: pd.Series, indices: NDArray[np.integer], levels: list[str | None]
) -> pd.Series:
    """`levels` has an entry per distinct value, and `indices` point each cell to one."""
    categories = pd.Categorical(pd.array([*levels, None], "str"))
    return pd.Series(categories.take(indices), index=cells.index, name=cells.name)


def _plain(text: str) -> str:
    """Return one spelling for 1 and 1.0, and one for TRUE and true."""
    if whole := WHOLE_NUMBER.fullmatch(text):
        return whole[1]
    return _BOOLEANS.get(text.lower()) or unicodedata.normalize("NFC", text)
