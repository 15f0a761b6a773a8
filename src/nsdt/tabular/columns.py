"""The two kinds of column, and how each turns a frame's cells into numbers and codes."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.limits import MAX_BINS, MAX_LEVELS

if TYPE_CHECKING:  # loading a model does not wait for pandas
    import pandas as pd

Codes = NDArray[np.uint8]
Floats = NDArray[np.float64]

_DATE_RANGE = (-62_135_596_800, 253_402_300_799)  # the years 1 to 9999
_COMPARED_ROWS = 16_384  # with all edges at once, within the processor's cache


@dataclass(frozen=True)
class NumericColumn:
    """Numbers, or dates as seconds since 1970. Its codes are the bins, then one for missing."""

    name: str
    edges: tuple[float, ...]
    low: float  # the finite range in training
    high: float
    usual: float = 0.0  # the median, rounded
    missing_share: float = 0.0
    is_date: bool = False
    type: Literal["numeric"] = "numeric"

    def __post_init__(self) -> None:
        if self.n_bins > MAX_BINS or any(a >= b for a, b in pairwise(self.edges)):
            raise ValueError(f"{self.name!r} needs fewer than {MAX_BINS} edges, in rising order")
        self.check_range(self.low, *self.edges, self.high, self.usual)

    def check_range(self, *marks: float) -> None:
        if self.is_date and not _DATE_RANGE[0] <= min(marks) <= max(marks) <= _DATE_RANGE[1]:
            raise ValueError(f"{self.name!r} has dates outside the years 1 to 9999")

    @property
    def n_bins(self) -> int:
        return len(self.edges) + 1

    @property
    def n_codes(self) -> int:
        return self.n_bins + 1

    def read(self, cells: pd.Series) -> Floats:
        """Return the cells as numbers, with NaN for missing ones."""
        return read_numbers(cells, self.is_date)

    def encode(self, values: NDArray[Any]) -> Codes:
        if len(values) < 1000 or self.n_bins > 64:
            return self._edges_then_inf.searchsorted(values).astype(np.uint8)
        # One vectorised comparison per edge beats a binary search per value several times over.
        values = np.ascontiguousarray(values)
        codes = np.isnan(values).view(np.uint8) * np.uint8(self.n_bins)
        edges = self._edges_then_inf[:-1, None]
        for first in range(0, len(values), _COMPARED_ROWS):
            rows = slice(first, first + _COMPARED_ROWS)
            codes[rows] += (values[rows] > edges).view(np.uint8).sum(axis=0, dtype=np.uint8)
        return codes

    def format(self, value: float) -> str:
        """Print a value in the column's own units, without losing a digit."""
        if self.is_date:
            moment = datetime(1970, 1, 1) + timedelta(seconds=value)
            return moment.isoformat(sep=" ").removesuffix(" 00:00:00")
        return repr(float(value) + 0.0).removesuffix(".0")

    @cached_property
    def _edges_then_inf(self) -> Floats:
        return np.array([*self.edges, np.inf])  # NaN sorts after infinity: it gets the last code


@dataclass(frozen=True)
class CategoricalColumn:
    """Named levels. Its codes are the levels, then one for any other value, then missing."""

    name: str
    levels: tuple[str, ...]
    usual: str | None = None  # the commonest level
    missing_share: float = 0.0
    other_share: float = 0.0  # of training rows whose level was too rare to keep
    type: Literal["categorical"] = "categorical"

    def __post_init__(self) -> None:
        if len(self.levels) > MAX_LEVELS or len(set(self.levels)) < len(self.levels):
            raise ValueError(f"{self.name!r} needs at most {MAX_LEVELS} levels, all distinct")

    @property
    def n_codes(self) -> int:
        return len(self.levels) + 2

    def read(self, cells: pd.Series) -> Codes:
        """Return the cells as codes."""
        places, names = read_levels(cells)
        other, missing = len(self.levels), len(self.levels) + 1
        lookup = np.array([*(self._codes.get(name, other) for name in names), missing], np.uint8)
        return lookup.take(places)

    def encode(self, values: NDArray[Any]) -> Codes:
        return values

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}


Column = NumericColumn | CategoricalColumn


def read_numbers(cells: pd.Series, is_date: bool) -> Floats:
    if not is_date and cells.dtype == np.float64:
        return np.asarray(cells.values)
    if not is_date and cells.dtype.kind == "m":
        cells = cells.dt.total_seconds()
    try:
        if is_date:
            return _seconds(cells)
        if cells.dtype.kind in "Mc":
            raise TypeError(f"its type is {cells.dtype}")
        return cells.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError, OverflowError) as error:
        kind, cause = "dates" if is_date else "numbers", str(error).splitlines()[0]
        raise InputError(
            f"column {cells.name!r} must hold {kind}, as in training; convert it first ({cause})"
        ) from None


def _seconds(cells: pd.Series) -> Floats:
    import pandas as pd

    if cells.dtype.kind in "iufb" and cells.notna().any():
        raise TypeError(f"its type is {cells.dtype}")
    moments = pd.to_datetime(cells, utc=True, format="ISO8601").dt.tz_localize(None)
    seconds = (moments - pd.Timestamp(0, unit="s")).dt.total_seconds()
    return seconds.to_numpy(dtype=np.float64, na_value=np.nan)


def read_levels(cells: pd.Series) -> tuple[NDArray[np.integer], list[str]]:
    """Return each cell's place among the level names, or -1 if it is missing, and those names."""
    if cells.dtype.name == "category":
        places, distinct = cells.array.codes, cells.array.categories
    else:
        places, distinct = cells.array.factorize()
    return places, [v if type(v) is str else level_name(v) for v in distinct.tolist()]


def level_name(value: Any) -> str:
    """
    >>> level_name(1), level_name(1.0), level_name(1.5), level_name(True)
    ('1', '1', '1.5', 'True')
    """
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value)
