"""The report's charts of one column: its distribution, a condition's truth, and its effect.

Every coordinate runs from 0 to 100, upwards for y. No axis, bar or level shows what fewer than
MIN_SHARED_ROWS rows share, so that a page can be passed on.
"""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsdt.explain.effects import Shape, beside_codes, table_effects
from nsdt.rules.card import Table
from nsdt.rules.conditions import Condition, LevelSet, LevelTable
from nsdt.rules.printing import printed_rows
from nsdt.rules.text import quoted
from nsdt.table.columns import CategoricalColumn, Floats, NumericColumn
from nsdt.table.schema import MIN_SHARED_ROWS

MAX_TAIL = 6  # interquartile ranges; an axis ends there, so that a long tail leaves room
N_BARS = 30
N_POINTS = 201
N_LEVELS = 10
MAX_OWN_LEVELS = 40  # of those that a condition lists
MAX_LABEL = 40  # characters of a group of levels
SECONDS_PER_DAY = 86_400


class Sizes(NamedTuple):
    """Each row's weight, and the number of rows that it stands for."""

    weight: Floats
    n_rows: NDArray[Any]

    def shares(self, groups: NDArray[Any], n_groups: int) -> Floats:
        """Return each group's share of the weight, or 0 if it has too few rows to show."""
        is_shown = np.bincount(groups, self.n_rows, n_groups) >= MIN_SHARED_ROWS
        return is_shown * np.bincount(groups, self.weight, n_groups) / self.weight.sum()

    def bulk(self, values: Floats) -> list[float]:
        """Return the ends of the middle 98% of the finite values, which are not a rare extreme."""
        ordered = np.sort(values.repeat(np.isfinite(values) * self.n_rows.clip(0, MIN_SHARED_ROWS)))
        if len(ordered) < MIN_SHARED_ROWS:
            return []
        tail, quarter = max(len(ordered) // 100, MIN_SHARED_ROWS - 1), len(ordered) // 4
        low, first, third, high = ordered[[tail, quarter, -1 - quarter, -1 - tail]].tolist()
        reach = MAX_TAIL * (third - first) or math.inf
        return [max(low, first - reach), min(high, third + reach)] if low <= high else []


@dataclass(frozen=True)
class Histogram:
    """A numeric column's values. The end bars also hold whatever lies beyond them."""

    heights: list[float]
    missing_height: float
    ticks: list[tuple[float, str]]
    grid: Floats  # the values at which a curve is drawn, evenly spaced along the axis
    shares: Floats  # of each code
    type: ClassVar[str] = "numeric"

    def curve(self, condition: Condition) -> str:
        return curve(condition.truth(self.grid), 0, 1)


def histogram(
    column: NumericColumn, values: Floats, sizes: Sizes, uses: Sequence[Condition]
) -> Histogram:
    """Span the bulk of the values, and every place where a condition turns."""
    is_code = np.isin(values, column.special)
    amounts = np.where(is_code, np.nan, values)
    bulk, finite = sizes.bulk(amounts), amounts[np.isfinite(amounts)]
    marks = [*bulk, *(m for c in uses for m in _turning_points(c))] or [column.usual]
    low, high = float(min(marks)), float(max(marks))
    is_count = bool(bulk) and not column.is_date and not (finite % 1).any()
    if is_count and high - low < N_BARS and abs(low) < 1e9:  # one bar per whole number
        low = float(max(math.floor(low), math.ceil(min(column.low, bulk[0]))))
        high = float(min(math.ceil(high), math.floor(max(column.high, bulk[1]))))
        bars = np.arange(low, high + 1)
        grid = np.linspace(low - 0.499, high + 0.499, N_POINTS).round()
        places = sorted({0, len(bars) // 2, len(bars) - 1})
        ticks = [(100 * (i + 0.5) / len(bars), column.format(bars[i])) for i in places]
        edges = bars[:-1]
    else:
        low, high = _rounded_outward(column, low, high)
        n_bars = int(np.clip(sizes.n_rows.sum() // (2 * MIN_SHARED_ROWS), 4, N_BARS))
        grid, ticks = _between(low, high, N_POINTS), _ticks(column, low, high)
        edges = _between(low, high, n_bars + 1)[1:-1]
    bar = np.append(edges, np.inf).searchsorted(amounts) + is_code  # then missing, then codes
    *heights, missing_height = _percent_of_largest(sizes.shares(bar, len(edges) + 3)[:-1])
    shares = sizes.shares(column.encode(values), column.n_codes)
    return Histogram(heights, missing_height, ticks, beside_codes(column, grid), shares)


@dataclass(frozen=True)
class LevelBars:
    """A categorical column's levels, then other and missing values, each by its code."""

    column: CategoricalColumn
    shares: Floats
    commonest: list[int]  # the codes of the levels that may be named
    type: ClassVar[str] = "categorical"

    @property
    def labels(self) -> list[str]:
        return [*map(quoted, self.column.levels), "(other)", "(missing)"]

    @property
    def lengths(self) -> list[float]:
        return _percent_of_largest(self.shares)

    @property
    def searchable(self) -> list[str]:
        named = set(self.commonest)
        return [level if code in named else "" for code, level in enumerate(self.column.levels)]

    def codes_for(self, condition: LevelSet | LevelTable) -> list[int]:
        """Return the listed levels, the commonest others that fit, and other and missing."""
        levels, listed = self.column.levels, set(condition.levels)
        own = [code for code in self.commonest if levels[code] in listed][:MAX_OWN_LEVELS]
        shown = list(dict.fromkeys([*own, *self.commonest]))[: max(N_LEVELS, len(own) + 2)]
        return [*sorted(shown, key=lambda code: -self.shares[code]), len(levels), len(levels) + 1]

    def mask(self, condition: LevelSet | LevelTable) -> str:
        """Return a hexadecimal number with a bit for each level that is listed or covered."""
        levels, listed = self.column.levels, set(condition.levels)
        codes = (c for c in self.commonest if condition.table[c] > 0.5 or levels[c] in listed)
        return f"{sum(1 << code for code in codes):x}"


def level_bars(
    column: CategoricalColumn,
    codes: NDArray[Any],
    sizes: Sizes,
    uses: Sequence[Condition],
    n_training_rows: int,
) -> LevelBars:
    """A level may be named if a rule lists it, or enough rows have it here or had in training."""
    shares = sizes.shares(codes, column.n_codes)
    trained = np.round(n_training_rows * np.array(column.shares or np.zeros(column.n_codes)))
    listed = {level for c in uses if isinstance(c, LevelSet | LevelTable) for level in c.levels}
    commonest = [
        code
        for code in np.argsort(-shares[:-2], kind="stable").tolist()
        if shares[code] or trained[code] >= MIN_SHARED_ROWS or column.levels[code] in listed
    ]
    return LevelBars(column, shares, commonest)


@dataclass(frozen=True)
class Effect:
    """The chart of a column's effect, with one series for each output."""

    lines: Floats  # (n_outputs, n_points) over a histogram's grid; empty for levels
    rows: list[tuple[str, float, list[float]]]  # a level or special value, its share, its effects
    folded: range = range(0)  # the rows that show only when the list is opened
    n_unnamed: int = 0  # levels of too few rows
    bounds: tuple["Effect", ...] = ()  # the lower and upper ends of the intervals, if any

    @property
    def span(self) -> tuple[float, float]:
        drawn = [0.0, *self.lines.ravel(), *(e for _, _, effects in self.rows for e in effects)]
        drawn += [end for bound in self.bounds for end in bound.span]
        return float(min(drawn)), float(max(drawn))


def effect(shape: Shape, feature: Histogram | LevelBars) -> Effect:
    column, effects, shares = shape.column, shape.of_codes(), feature.shares
    has_missing = bool(shares[-1] or column.missing_share)
    if isinstance(feature, Histogram):
        assert column.type == "numeric"
        names = [*map(column.format, column.special), *["missing"] * has_missing]
        rows = [(n, shares[c], effects[:, c].tolist()) for c, n in enumerate(names, column.n_bins)]
        return Effect(shape.effects(feature.grid), rows)
    other, labels = column.n_codes - 2, feature.labels
    codes = [*feature.commonest, *[other] * bool(shares[other]), *[other + 1] * has_missing]
    # One output lists its highest and lowest levels. Many list those that move any class most.
    key, n_last = (effects[0], N_LEVELS // 2) if len(effects) == 1 else (np.ptp(effects, axis=0), 0)
    codes.sort(key=lambda code: -key[code])
    rows = [(labels[code], shares[code], effects[:, code].tolist()) for code in codes]
    folded = range(N_LEVELS - n_last, len(rows) - n_last) if len(rows) > N_LEVELS + 2 else range(0)
    return Effect(np.empty((0, 0)), rows, folded, other - len(feature.commonest))


def interval_chart(table: Table, feature: Histogram | LevelBars) -> Effect:
    """Draw a table of the card with its intervals: a curve over the ranges, and the other rows."""
    is_numeric = isinstance(feature, Histogram)
    ranges = table.rows[: len(table.lookup)] if is_numeric else ()
    rows = [row for row in printed_rows(table) if row not in ranges]
    values = np.array([row.values[0] for row in rows], dtype=float if is_numeric else np.intp)
    grid = feature.grid if isinstance(feature, Histogram) else values[:0]
    labels = [textwrap.shorten(row.label, MAX_LABEL, placeholder=" …") for row in rows]
    middle, *bounds = (
        Effect(lines, [(name, 0.0, e.tolist()) for name, e in zip(labels, others.T, strict=True)])
        for lines, others in zip(
            table_effects(table, grid), table_effects(table, values), strict=True
        )
    )
    return replace(middle, bounds=tuple(bounds))


def curve(line: Floats, low: float, high: float) -> str:
    """Write evenly spaced values as the points of a line, on a scale from `low` to `high`."""
    return points(np.linspace(0, 1, len(line)), (line - low) / ((high - low) or 1))


def points(x: Floats, y: Floats) -> str:
    """Write shares as the points of an SVG line, without those inside a level stretch.

    >>> points(np.array([0, 0.25, 0.5, 1]), np.array([1, 1, 1, 0.5]))
    '0,100 50,100 100,50'
    """
    x, y = (100 * x).round(1), (100 * y).round(1)
    needed = np.ones(len(x), dtype=bool)
    needed[1:-1] = (y[1:-1] != y[:-2]) | (y[1:-1] != y[2:])
    return " ".join(f"{a:g},{b:g}" for a, b in zip(x[needed], y[needed], strict=True))


def round_ticks(low: float, high: float, n_steps: int = 4) -> list[float]:
    """Return evenly spaced round numbers that span the range in about `n_steps`.

    >>> round_ticks(0.3, 17), round_ticks(5, 5)
    ([0.0, 5.0, 10.0, 15.0, 20.0], [2.0, 4.0, 6.0, 8.0])
    """
    if high - low <= 1e-12 * abs(high):
        low, high = low - (abs(low) / 2 or 1), high + (abs(high) / 2 or 1)
    least = max(high / n_steps - low / n_steps, 1e-300)
    power = math.floor(math.log10(least))
    digit = next(digit for digit in (1, 2, 5, 10) if digit * 10.0**power >= least)
    step = digit * 10.0**power
    multiples = range(math.floor(low / step), math.ceil(high / step) + 1)
    return [float(f"{multiple * digit}e{power}") for multiple in multiples]


def _rounded_outward(column: NumericColumn, low: float, high: float) -> tuple[float, float]:
    """Return round ends for an axis, so that they are no row's own values."""
    if low == high:
        return low, high
    unit = SECONDS_PER_DAY if column.is_date and high - low > 20 * SECONDS_PER_DAY else 1
    ticks = round_ticks(low / unit, high / unit, 20)
    low, high = np.clip([ticks[0] * unit, ticks[-1] * unit], *column.representable).tolist()
    return low, high


def _ticks(column: NumericColumn, low: float, high: float) -> list[tuple[float, str]]:
    """Return round numbers along the axis or, where none fit, its two ends."""
    if column.is_date:
        width = len("2024-03-01" if high - low > SECONDS_PER_DAY else "2024-03-01 09:30")
        return [(0, column.format(low)[:width]), (100, column.format(high)[:width])]
    inside = [x for x in round_ticks(low, high, 5) if low <= x <= high] if low < high else []
    if len(inside) < 2:
        return [(0, column.format(low)), (100, column.format(high))]
    ticks = [(100 * ((x / 2 - low / 2) / (high / 2 - low / 2)), column.format(x)) for x in inside]
    is_crowded = len(ticks) > 2 and sum(len(label) for _, label in ticks) > 22
    return ticks[:: 1 + is_crowded]


def _turning_points(condition: Condition) -> list[float]:
    if condition.kind == "ramp":
        return [condition.low, condition.high]
    if condition.kind != "bins":
        return []
    holds = condition.table[:-1] > 0.5
    edges = [condition.column.edges[place] for place in np.flatnonzero(holds[1:] != holds[:-1])]
    return [*edges, *(math.nextafter(edge, math.inf) for edge in edges)]  # both sides of a step


def _between(low: float, high: float, n_values: int) -> Floats:
    share = np.linspace(0, 1, n_values)
    return (low * (1 - share) + high * share).clip(low, high)  # high - low could overflow


def _percent_of_largest(shares: Floats) -> list[float]:
    return list((100 * shares / (shares.max() or 1)).round(1).tolist())
