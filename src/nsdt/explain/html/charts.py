"""The geometry of the report's charts. Every coordinate runs from 0 to 100, upwards for y."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.rules.conditions import Condition, LevelSet, LevelTable
from nsdt.rules.text import quoted
from nsdt.table.columns import CategoricalColumn, Floats, NumericColumn
from nsdt.table.scores import roc_curve

MAX_TAIL = 6  # interquartile ranges
N_BARS = 30
N_LEVELS = 10
MAX_OWN_LEVELS = 40  # of those that a condition lists
N_POINTS = 201


@dataclass(frozen=True)
class Histogram:
    """A numeric feature's values. The end bars also hold whatever lies beyond them."""

    heights: list[float]
    missing_height: float
    ticks: list[tuple[float, str]]
    grid: Floats  # the values at which a condition's truth is drawn
    type: ClassVar[str] = "numeric"

    def curve(self, condition: Condition) -> str:
        special = condition.column.special if condition.column.type == "numeric" else ()
        return points(np.linspace(0, 1, N_POINTS), condition.truth(self.grid_beside(special)))

    def grid_beside(self, special: Sequence[float]) -> Floats:
        """A special value is a code, and a curve passes beside it."""
        return np.where(np.isin(self.grid, special), np.nextafter(self.grid, np.inf), self.grid)


@dataclass(frozen=True)
class LevelBars:
    """A categorical feature's levels, then other and missing values. Lists have one per code."""

    labels: list[str]
    lengths: list[float]
    commonest: list[int]  # the levels' codes
    type: ClassVar[str] = "categorical"

    def codes_with(self, wanted: Sequence[int]) -> list[int]:
        """Return the wanted levels, the commonest others that fit, and other and missing."""
        n_levels = len(self.commonest)
        own = [code for code in wanted if code < n_levels][:MAX_OWN_LEVELS]
        levels = dict.fromkeys([*own, *self.commonest[:N_LEVELS]])
        shown = list(levels)[: max(N_LEVELS, len(own) + 2)]
        return [*sorted(shown, key=lambda code: -self.lengths[code]), n_levels, n_levels + 1]

    def codes_for(self, condition: LevelSet | LevelTable) -> list[int]:
        listed = set(condition.levels)
        return self.codes_with([c for c in self.commonest if condition.column.levels[c] in listed])

    def n_hidden(self, codes: Sequence[int]) -> int:
        return len(self.commonest) - sum(code < len(self.commonest) for code in codes)


def level_mask(condition: LevelSet | LevelTable) -> str:
    """Return a hexadecimal number with a bit for each level that a condition lists or covers."""
    listed, pairs = (
        set(condition.levels),
        zip(condition.column.levels, condition.table, strict=False),
    )
    bits = (
        1 << code for code, (level, truth) in enumerate(pairs) if truth > 0.5 or level in listed
    )
    return f"{sum(bits):x}"


def histogram(column: NumericColumn, cells: pd.Series, uses: Sequence[Condition]) -> Histogram:
    """Span the bulk of the values, and every place where a condition turns."""
    values = column.read(cells)
    values = values[~np.isin(values, column.special)]  # they are codes, not places on the axis
    finite = np.sort(values[np.isfinite(values)])
    shown = finite if len(finite) else np.array([column.low, column.high])
    turns = [mark for condition in uses for mark in _turning_points(condition)]
    marks = [*_bulk(shown), *turns]
    low, high = float(min(marks)), float(max(marks))
    is_count = not column.is_date and high - low < N_BARS and (shown == np.floor(shown)).all()
    if is_count and abs(low) < 1e9:  # one bar per whole number
        low, high = float(np.floor(low)), float(np.floor(high) + (high in turns))
        n_bars = int(high - low) + 1
        grid = np.linspace(low - 0.499, high + 0.499, N_POINTS).round()
        bars = np.arange(low, high + 1)
        places = sorted({0, n_bars // 2, n_bars - 1})
        ticks = [(100 * (i + 0.5) / n_bars, column.format(bars[i])) for i in places]
        inner_edges = bars[:-1]
    else:
        n_bars, grid = N_BARS, _between(low, high, N_POINTS)
        ticks = _ticks(column, low, high)
        inner_edges = _between(low, high, N_BARS + 1)[1:-1]
    is_missing = np.isnan(values)
    counts = np.bincount(inner_edges.searchsorted(values[~is_missing]), minlength=n_bars)
    *heights, missing_height = _percent_of_largest(np.append(counts, is_missing.sum()))
    return Histogram(heights, missing_height, ticks, grid)


def _bulk(ordered: NDArray[np.float64]) -> tuple[float, float]:
    """Return the ends of the middle 98%, without a tail that would squeeze the rest flat."""
    low, first, third, high = np.quantile(
        ordered, [0.01, 0.25, 0.75, 0.99], method="nearest"
    ).tolist()
    reach = MAX_TAIL * (third - first) or np.inf
    return max(low, first - reach), min(high, third + reach)


def level_bars(column: CategoricalColumn, cells: pd.Series) -> LevelBars:
    counts = np.bincount(column.read(cells), minlength=column.n_codes)
    labels = [*map(quoted, column.levels), "(other)", "(missing)"]
    commonest = np.argsort(-counts[:-2], kind="stable").tolist()
    return LevelBars(labels, _percent_of_largest(counts), commonest)


def roc_points(y: NDArray[Any], probability: Floats) -> str:
    return _thinned(np.column_stack(roc_curve(y, probability)))


def concentration_points(y: Floats, predictions: Floats, weight: Floats) -> str:
    """Draw the share of the total of `y` against that of the weight, highest predictions first."""
    _, rank = np.unique(-predictions, return_inverse=True)
    sums = np.column_stack([np.bincount(rank + 1, part).cumsum() for part in (weight, weight * y)])
    return _thinned(sums / sums[-1])


def calibration(
    y: NDArray[Any], predictions: Floats, weight: Floats | None = None
) -> list[tuple[float, float, int]]:
    """Return the mean prediction, mean of `y` and size of up to ten like-sized groups.

    >>> calibration(np.array([0, 1] * 20 + [1] * 40), np.array([0.25] * 40 + [0.75] * 40))
    [(0.25, 0.5, 40), (0.75, 1.0, 40)]
    """
    n_groups = int(np.clip(len(y) // 20, 1, 10))
    edges = np.quantile(predictions, np.arange(1, n_groups) / n_groups)
    group = edges.searchsorted(predictions)  # equal predictions stay together
    members = [group == number for number in np.unique(group)]

    def mean(values: NDArray[Any], rows: NDArray[np.bool_]) -> float:
        return float(np.average(values[rows], weights=None if weight is None else weight[rows]))

    return [(mean(predictions, m), mean(y, m), int(m.sum())) for m in members]


def round_ticks(low: float, high: float) -> list[float]:
    """Return a few evenly spaced round numbers that span the range.

    >>> round_ticks(0.3, 17), round_ticks(5, 5)
    ([0.0, 5.0, 10.0, 15.0, 20.0], [2.0, 4.0, 6.0, 8.0])
    """
    if high - low <= 1e-9 * abs(high):
        low, high = low - (abs(low) / 2 or 1), high + (abs(high) / 2 or 1)
    step, decimals = _round_step((high - low) / 4)
    multiples = range(math.floor(low / step), math.ceil(high / step) + 1)
    return [round(multiple * step, decimals) for multiple in multiples]


def points(x: Floats, y: Floats) -> str:
    """Write shares as the points of an SVG line, without those inside a level stretch.

    >>> points(np.array([0, 0.25, 0.5, 1]), np.array([1, 1, 1, 0.5]))
    '0,100 50,100 100,50'
    """
    x, y = (100 * x).round(1), (100 * y).round(1)
    needed = np.ones(len(x), dtype=bool)
    needed[1:-1] = (y[1:-1] != y[:-2]) | (y[1:-1] != y[2:])
    return " ".join(f"{a:g},{b:g}" for a, b in zip(x[needed], y[needed], strict=True))


def _thinned(shares: Floats) -> str:
    """Write (n_points, 2) shares as a line, without points that would be drawn in one place."""
    _, firsts = np.unique(shares.round(3), axis=0, return_index=True)
    return points(*shares[np.sort(firsts)].T)


def _round_step(at_least: float) -> tuple[float, int]:
    """Return 1, 2 or 5 times a power of ten, and its number of decimals."""
    power = math.floor(math.log10(at_least))
    return next(m * 10.0**power for m in (1, 2, 5, 10) if m * 10.0**power >= at_least), -power


def _turning_points(condition: Condition) -> list[float]:
    if condition.kind == "ramp":
        return [condition.low, condition.high]
    if condition.kind != "bins":
        return []
    holds = condition.table[:-1] > 0.5
    return [condition.column.edges[place] for place in np.flatnonzero(holds[1:] != holds[:-1])]


def _between(low: float, high: float, n_values: int) -> Floats:
    share = np.linspace(0, 1, n_values)
    return (low * (1 - share) + high * share).clip(low, high)  # high - low could overflow


def _ticks(column: NumericColumn, low: float, high: float) -> list[tuple[float, str]]:
    """Return round numbers along the axis or, where none fit, its two ends."""
    if column.is_date:
        width = len("2024-03-01" if high - low > 86_400 else "2024-03-01 09:30")
        return [(0, column.format(low)[:width]), (100, column.format(high)[:width])]
    if 1e-12 < high - low < 1e12 and high - low > 1e-6 * abs(high):
        step, decimals = _round_step((high - low) / 5)
        multiples = range(math.ceil(low / step), math.floor(high / step) + 1)
        values = [round(multiple * step, decimals) for multiple in multiples]
        ticks = [(100 * (x - low) / (high - low), column.format(x)) for x in values]
        if len(ticks) > 1:
            return ticks[:: 1 + (sum(len(label) for _, label in ticks) > 22 and len(ticks) > 2)]
    return [(0, f"{low:.9g}"), (100, f"{high:.9g}")]


def _percent_of_largest(counts: NDArray[Any]) -> list[float]:
    return list((100 * counts / max(counts.max(), 1)).round(1).tolist())
