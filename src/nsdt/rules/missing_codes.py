"""The codes, such as -999, that a model's training read as missing. Scoring must do the same."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nsdt.io.cells import level_key
from nsdt.io.options import ReadOptions
from nsdt.tabular.columns import Column, NumericColumn, read_levels, read_numbers


def noted_reading(notes: Mapping[str, Any]) -> ReadOptions | None:
    """Return how the training file was read, or None if the model was fitted on a frame."""
    return ReadOptions.from_dict(notes["reading"]) if "reading" in notes else None


def codes_of(column: Column, reading: ReadOptions | None) -> list[str]:
    codes = reading.missing.get(column.name, ()) if reading else ()
    return [code.strip().lower() for code in codes]


def coded_values(column: NumericColumn, codes: Sequence[str]) -> list[float]:
    """Return the numbers, or the dates in seconds, among the codes."""
    if not column.is_date:
        return numbers_among(codes)
    moments = pd.to_datetime(pd.Series(codes), format="ISO8601", errors="coerce", utc=True)
    return list(read_numbers(moments.dropna(), is_date=True).tolist())


def numbers_among(texts: Sequence[str]) -> list[float]:
    """
    >>> numbers_among(["-999", "refused", "1,5", "inf"])
    [-999.0, 1.5]
    """
    found = []
    for text in texts:
        try:
            found.append(float(text.replace(",", ".")))
        except ValueError:
            continue
    return list(filter(math.isfinite, found))


def without_codes(
    frame: pd.DataFrame, coded: Sequence[tuple[Column, Sequence[str]]]
) -> pd.DataFrame:
    """Return the frame with each column's codes made missing, leaving the caller's as it is."""
    frame = frame.copy(deep=False)
    for column, codes in coded:
        cells = frame[column.name]
        if column.type == "categorical" or cells.dtype.kind not in "iufM":
            places, names = read_levels(cells)
            keys = set(map(level_key, codes))
            is_code = np.array([*(level_key(name) in keys for name in names), False])[places]
            # As floats, long whole numbers would lose their last digits.
            cells = (cells.astype(object) if cells.dtype.kind in "iub" else cells).mask(is_code)
        if column.type == "numeric":
            # coded_values leaves out infinities, which SQL matches as text.
            values = coded_values(column, codes) + [float(c) for c in codes if c in ("inf", "-inf")]
            if cells.dtype.kind == "f":  # float32 holds -999.9 as another number
                values = pd.Series(values, dtype=cells.dtype).tolist()
            cells = cells.mask(np.isin(column.read(cells), values))
        frame[column.name] = cells
    return frame
