"""The two kinds of column. Each reads its own cells, for Python and the commands alike.

A cell's code is the index of its bin or level, in one byte. `shares` has the share of training
rows with each code, or is empty if that is not known. Comparisons ignore it, so that a condition
equals itself after a refit on other rows.
"""

import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.limits import MAX_BINS, MAX_LEVELS
from nsdt.table.cells import (
    CellFormat,
    SourceFormats,
    as_float32,
    describe_cell,
    distinct_values,
    float_widths,
    from_arrow,
)
from nsdt.table.levels import LevelMatcher
from nsdt.table.parsing import format_date
from nsdt.table.quantities import Quantities, has_percent_sign, read_quantities

Codes = NDArray[np.uint8]
Floats = NDArray[np.float64]

_DATE_RANGE = (-62_135_596_800, 253_402_300_800)  # the years 1 to 9999, whose end rounds up
_N_BLOCK_ROWS = 16_384  # their comparisons with all edges fit in the processor's cache


@dataclass(frozen=True)
class NumericColumn:
    """Numbers, or dates as seconds since 1970.

    Its codes are the bins, then one for each `special` value, then one for missing.
    """

    name: str
    edges: tuple[float, ...]
    low: float  # bounds on the finite values in training
    high: float
    usual: float = 0.0  # the median, rounded
    missing_share: float = 0.0
    is_date: bool = False
    cell_format: CellFormat = field(default_factory=CellFormat)
    shares: tuple[float, ...] = field(default=(), compare=False)
    special: tuple[float, ...] = ()  # values that are codes and not amounts, such as 96 or -9
    type: Literal["numeric"] = "numeric"

    def __post_init__(self) -> None:
        if self.n_bins > MAX_BINS or any(a >= b for a, b in pairwise(self.edges)):
            raise ValueError(f"{self.name!r} needs fewer than {MAX_BINS} edges, in rising order")
        if len(set(self.special)) < len(self.special) or self.n_codes > 256:
            raise ValueError(f"{self.name!r} has a repeated special value, or too many")
        self.check_range(self.low, *self.edges, self.high, self.usual)
        _check_shares(self)

    def check_range(self, *values: float) -> None:
        if self.is_date and not _DATE_RANGE[0] <= min(values) <= max(values) <= _DATE_RANGE[1]:
            raise ValueError(f"{self.name!r} has dates outside the years 1 to 9999")

    @property
    def representable(self) -> tuple[float, float]:
        """The range of values that can be printed."""
        return _DATE_RANGE if self.is_date else (-sys.float_info.max, sys.float_info.max)

    @property
    def n_bins(self) -> int:
        return len(self.edges) + 1

    @property
    def n_codes(self) -> int:
        return self.n_bins + len(self.special) + 1

    def read(self, cells: pd.Series) -> Floats:
        """Return the cells as floats, with NaN for missing and unreadable ones."""
        return self.read_with_faults(cells)[0]

    def read_with_faults(self, cells: pd.Series) -> tuple[Floats, NDArray[np.bool_] | None]:
        """Also return a mask of the unreadable cells, if there are any, and warn of them.

        A cell that could be read in two ways, or that has another unit, is an error.
        """
        if cells.dtype == np.float64 and self.reads_floats_unchanged:
            return np.asarray(cells.values), None
        read = self.parse(cells)
        if read.conflicts:
            message = next(iter(read.conflicts.values()))
            raise InputError(f"{message} (in Python, convert the column first)")
        if not read.is_unreadable.any():
            return read.values, None
        warnings.warn(
            f"{describe_cell(cells, int(read.is_unreadable.argmax()))}, which is not a "
            f"{'date' if self.is_date else 'number'}; such cells are scored as missing "
            f"({read.is_unreadable.sum():,} of {len(cells):,})",
            stacklevel=2,
        )
        return read.values, read.is_unreadable

    def parse(self, cells: pd.Series) -> Quantities:
        """Return the cells as floats with their faults, and raise no error."""
        read = read_quantities(cells, self.cell_format, is_date=self.is_date, usual=self.usual)
        for code in self.special:
            is_narrow = from_arrow(cells).dtype.name.lower() == "float32"
            others = [as_float32(code)] if is_narrow else float_widths(code)[1:]
            read.values = np.where(np.isin(read.values, others), code, read.values)
        # The numbers of a typed frame had their % signs when they were first read.
        if self.cell_format.unit == "%" and self.name not in SourceFormats.of(cells):
            self._refuse_plain_percentages(from_arrow(cells), read)
        return read

    @property
    def plain_limit(self) -> float:
        """In a column of percentages, the largest number that is read without a % sign.

        Such a number is a share, as Excel and Parquet store it: 0.12 is 12%. One above 1, or ten
        times all training values, may have lost its sign, so it is refused.
        """
        if self.cell_format.unit != "%":
            return np.inf
        return min(1.0, 10 * max(abs(self.low), abs(self.high))) or 1.0

    def _refuse_plain_percentages(self, cells: pd.Series, read: Quantities) -> None:
        is_amount = np.isfinite(read.values) & ~np.isin(read.values, self.special)
        is_refused = is_amount & (np.abs(read.values) > self.plain_limit)
        if is_refused.any():
            is_refused[is_refused] = ~has_percent_sign(cells[is_refused])
        if is_refused.any():
            read.values = np.where(is_refused, np.nan, read.values)
            read.is_unreadable |= is_refused
            read.conflicts["unit"] = (
                f"{describe_cell(cells[is_refused])}, but training had percentages; "
                "write 12% as 12% or as 0.12, not as 12, and over 100% as text with its sign"
            )

    @property
    def reads_floats_unchanged(self) -> bool:
        has_codes = self.cell_format.missing_codes or self.special
        return not (self.is_date or has_codes or self.cell_format.unit == "%")

    def is_unseen(self, values: Floats) -> NDArray[np.bool_]:
        """Mark the missing values, if training had none."""
        return np.isnan(values) & (self.missing_share == 0)

    def encode(self, values: NDArray[Any]) -> Codes:
        codes = self._bins_then_missing(values)
        if self.special:
            codes[codes == self.n_bins] = self.n_codes - 1
            for code, value in enumerate(self.special, start=self.n_bins):
                codes[values == value] = code
        return codes

    def _bins_then_missing(self, values: NDArray[Any]) -> Codes:
        if len(values) < 1000 or self.n_bins > 64:
            return self._edges_then_inf.searchsorted(values).astype(np.uint8)
        # One vectorised comparison per edge beats a binary search per value several times over.
        values = np.ascontiguousarray(values)
        codes = np.isnan(values).view(np.uint8) * np.uint8(self.n_bins)
        edges = self._edges_then_inf[:-1, None]
        for first in range(0, len(values), _N_BLOCK_ROWS):
            rows = slice(first, first + _N_BLOCK_ROWS)
            codes[rows] += (values[rows] > edges).view(np.uint8).sum(axis=0, dtype=np.uint8)
        return codes

    def format(self, value: float) -> str:
        """Print a value in the column's own units, without losing a digit."""
        if self.is_date:
            return format_date(value)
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
    cell_format: CellFormat = field(default_factory=CellFormat)
    not_missing: tuple[str, ...] = ()  # words such as "none" that were rare levels in training
    shares: tuple[float, ...] = field(default=(), compare=False)
    type: Literal["categorical"] = "categorical"

    def __post_init__(self) -> None:
        if len(self.levels) > MAX_LEVELS or len(set(self.levels)) < len(self.levels):
            raise ValueError(f"{self.name!r} needs at most {MAX_LEVELS} levels, all distinct")
        _check_shares(self)

    @property
    def n_codes(self) -> int:
        return len(self.levels) + 2

    def read(self, cells: pd.Series) -> Codes:
        """Return the cells as codes."""
        indices, values = distinct_values(cells)
        if len(indices) < len(values):  # a few rows of a column with many categories
            codes = [self.n_codes - 1 if i < 0 else self._code(values[i]) for i in indices.tolist()]
            return np.array(codes, np.uint8)
        known = self._code_of_text
        codes = [known[v] if type(v) is str and v in known else self._code(v) for v in values]
        return np.array([*codes, self.n_codes - 1], np.uint8).take(indices)

    def read_with_faults(self, cells: pd.Series) -> tuple[Codes, None]:
        return self.read(cells), None  # any cell can be a level

    def is_unseen(self, codes: Codes) -> NDArray[np.bool_]:
        """Mark the values that are not in `levels`, and missing ones if training had none."""
        is_missing = codes == self.n_codes - 1
        return (codes == len(self.levels)) | (is_missing & (self.missing_share == 0))

    def encode(self, values: NDArray[Any]) -> Codes:
        return values

    @cached_property
    def matcher(self) -> LevelMatcher:
        return LevelMatcher(self.levels, self.cell_format.missing_codes, self.not_missing)

    def _code(self, value: Any) -> int:
        level = self.matcher.match_cell(value)
        if level is None:
            return self.n_codes - 1
        return self._code_of_text.get(level, len(self.levels))

    @cached_property
    def _code_of_text(self) -> dict[str, int]:
        """The codes of cells that are spelled exactly as a level, as most are."""
        return {
            level: self.n_codes - 1 if self.matcher.exact[level] is None else code
            for code, level in enumerate(self.levels)
        }


Column = NumericColumn | CategoricalColumn


@dataclass(frozen=True, eq=False)
class Reading:
    """Some columns of a table, each read once. Scores, reasons and drift all work from this."""

    index: pd.Index
    values: dict[str, NDArray[Any]]  # floats or level codes, by column name
    unreadable: dict[str, NDArray[np.bool_]] = field(default_factory=dict)  # only where some are

    @classmethod
    def of(cls, frame: pd.DataFrame, columns: Iterable[Column]) -> Self:
        values: dict[str, NDArray[Any]] = {}
        unreadable = {}
        for column in columns:
            values[column.name], faults = column.read_with_faults(frame[column.name])
            if faults is not None:
                unreadable[column.name] = faults
        return cls(frame.index, values, unreadable)

    def take(self, rows: slice | NDArray[Any]) -> Self:
        values = {name: array[rows] for name, array in self.values.items()}
        unreadable = {name: mask[rows] for name, mask in self.unreadable.items()}
        return type(self)(self.index[rows], values, unreadable)

    def __len__(self) -> int:
        return len(self.index)


def _check_shares(column: Column) -> None:
    shares = column.shares
    if shares and (len(shares) != column.n_codes or not 0 <= min(shares) <= max(shares) <= 1):
        raise ValueError(f"{column.name!r} needs one share between 0 and 1 per bin or level")
