"""A model of ramp rules by column: one table for each column, then the rules that join columns.

The card is a view. It is computed from the rules, and only its statistics are stored.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.rules.conditions import Exact, Ramp
from nsdt.rules.model import RowStatistics, RuleModel
from nsdt.rules.rule import Rule
from nsdt.rules.text import quoted
from nsdt.table.columns import CategoricalColumn, Column, Floats, NumericColumn

Numbered = dict[int, Rule]  # by the numbers that are printed, which start at 1


@dataclass(frozen=True, eq=False)
class Row:
    """A range between two breakpoints, a group of levels, a special value, or missing."""

    names: tuple[str, ...]  # the levels of a group, or else one name
    values: NDArray[Any]  # (2,) at the two ends, as `column.read` gives them; equal unless a range
    effects: Floats  # (2, n_outputs) at those values, less the base's; linear between them
    numbers: tuple[int, ...]  # of the rules that set this row apart
    statistics: RowStatistics | None = None
    far_end: int = 1  # the end that is farther from the base, whose interval is printed
    is_gap: bool = False  # an empty range that only joins its neighbours, and is not printed

    @property
    def label(self) -> str:
        return ", ".join(self.names)


@dataclass(frozen=True, eq=False)
class Table:
    """The sum of the rules whose only condition is on this column. Its last row is missing."""

    column: Column
    rows: tuple[Row, ...]
    base: Any  # the usual level's code, or the breakpoint next to the median
    numbers: tuple[int, ...]
    missing_is_usual: bool  # a missing value has the effect of `column.usual`
    lookup: NDArray[Any]  # the row of each level's code, or the largest value of each range

    def row_of(self, values: NDArray[Any]) -> NDArray[np.intp]:
        """Return the index of each value's row."""
        if self.column.type == "categorical":
            return self.lookup[values]
        rows = self.lookup.searchsorted(values)
        for row, code in enumerate(self.column.special, start=len(self.lookup)):
            rows[values == code] = row
        rows[np.isnan(values)] = len(self.rows) - 1
        return rows


@dataclass(frozen=True, eq=False)
class Joint:
    """A rule of two or more conditions."""

    number: int
    rule: Rule
    statistics: RowStatistics | None = None


class Points(NamedTuple):
    """`score` points at `odds` to 1 against the positive class; `doubling` more double the odds."""

    score: float
    odds: float
    doubling: float


@dataclass(frozen=True, eq=False)
class Card:
    """A row's score is `start`, plus one effect from each table, plus the joint rules."""

    start: Floats  # (n_outputs,) the intercept, plus each table's rules at its base
    tables: tuple[Table, ...]  # the most important first
    joint: tuple[Joint, ...]
    decimals: int  # that print every weight in full
    interval_level: float | None = None
    points: Points | None = None  # if given, the effects and weights are whole points
    rounding_error: float = 0.0  # the most by which a total of points can differ from the model


def has_card(model: RuleModel) -> bool:
    """Whether the model has only ramp rules. NSDT's learned conditions print rule by rule."""
    conditions = (condition for rule in model for condition in rule.conditions)
    return model.tnorm == "product" and all(isinstance(c, Exact) for c in conditions)


def card(model: RuleModel, points: Sequence[float] | None = None) -> Card:
    """Return the model by column, in units of its score or else in `Points`."""
    if not has_card(model):
        raise InputError(
            "only ramp rules make a card, and the conditions of NSDT and G-NSDT are learned "
            "curves; fit --model ramp_rules"
        )
    by_name, joint_rules = by_column(model)
    stored = model.card_statistics
    start, tables = np.array(model.intercept, dtype=float, ndmin=1), []
    for name, rules in by_name.items():
        table = _table(rules)
        start += _sum(rules, np.array([table.base]))[0]
        statistics = _matching(stored.columns.get(name, ()), len(table.rows))
        rows = (
            replace(row, statistics=known, far_end=int(row.values[1] > table.base))
            for row, known in zip(table.rows, statistics, strict=True)
        )
        tables.append(_with_gap(replace(table, rows=tuple(rows))))
    joint = map(Joint, joint_rules, joint_rules.values(), _matching(stored.joint, len(joint_rules)))
    exact = Card(start, tuple(tables), tuple(joint), weight_decimals(model), stored.interval_level)
    return exact if points is None else _in_points(exact, _checked(points, model))


def by_column(model: RuleModel) -> tuple[dict[str, Numbered], Numbered]:
    """Return the one-condition rules by column, the most important first, and the joint rules."""
    columns: dict[str, Numbered] = {}
    joint = {}
    for number, rule in enumerate(model, start=1):
        if len(rule.conditions) == 1:
            columns.setdefault(rule.conditions[0].column.name, {})[number] = rule
        else:
            joint[number] = rule
    order = sorted(columns, key=lambda name: -sum(r.importance for r in columns[name].values()))
    return {name: columns[name] for name in order}, joint


def curve(model: RuleModel, name: str, values: NDArray[Any]) -> Floats:
    """Return the (n_values, n_outputs) sum of a column's one-condition rules."""
    zeros = np.zeros((len(values), model.objective.n_outputs))
    return zeros + _sum(by_column(model)[0].get(name, {}), values)


MAX_ROUNDED_DIGITS = 12  # a weight with more significant digits was never rounded


def weight_decimals(model: RuleModel) -> int:
    """Return the decimals that print each weight in full, or enough of one that is not rounded."""
    weights = np.abs(np.concatenate([[0.0], *(rule.weights for rule in model)])).tolist()
    least = 0 if model.objective.link_name == "identity" else 2
    if all(float(f"{weight:.{MAX_ROUNDED_DIGITS}g}") == weight for weight in weights):
        return max(least, *(len(np.format_float_positional(w).split(".")[1]) for w in weights))
    if model.labels:
        return least
    return max(least, 2 - math.floor(math.log10(max(weights))))


def _sum(rules: Numbered, values: NDArray[Any]) -> Any:
    return sum(np.outer(r.conditions[0].truth(values), r.weights) for r in rules.values())


def _matching(stored: Sequence[RowStatistics], n_rows: int) -> Sequence[RowStatistics | None]:
    return stored if len(stored) == n_rows else [None] * n_rows


def _with_gap(table: Table) -> Table:
    """Mark a last slope that no training row is on, such as "0 to under 1" in a 0/1 column.

    Its rule numbers go to the neighbour that is farther from the base.
    """
    place, rows = len(table.lookup) - 2, list(table.rows)
    if table.column.type == "categorical" or place < 1:
        return table
    before, gap, after = rows[place - 1 : place + 2]
    is_empty = gap.statistics is not None and not gap.statistics.n_rows
    is_joined = before.values[1] == gap.values[0] and gap.values[1] == after.values[0]
    if not (is_empty and is_joined and gap.numbers):
        return table
    rows[place] = replace(gap, numbers=(), is_gap=True)
    far = place + (1 if gap.far_end else -1)
    rows[far] = replace(rows[far], numbers=tuple(sorted({*rows[far].numbers, *gap.numbers})))
    return replace(table, rows=tuple(rows))


def _table(rules: Numbered) -> Table:
    conditions = {number: rule.conditions[0] for number, rule in rules.items()}
    column = next(iter(conditions.values())).column
    layout = _ranges(column, rules) if column.type == "numeric" else _groups(column, rules)
    ends = np.array(layout.ends)  # (n_rows, 2)
    effects = _sum(rules, ends.ravel()) - _sum(rules, np.array([layout.base]))
    numbers: list[list[int]] = [[] for _ in ends]
    for number, condition in conditions.items():
        truths = condition.truth(ends.ravel()).reshape(-1, 2)
        if condition.kind == "ramp":
            rows = _rows_of_ramp(condition, truths[: len(layout.lookup)])
        else:
            rows = np.flatnonzero(truths[:, 0] != condition.truth(np.array([layout.base])))
        for row in rows if len(rows) else [0]:
            numbers[row].append(number)
    missing, usual = _sum(rules, np.array([ends[-1, 0], layout.usual]))
    return Table(
        column,
        tuple(map(Row, layout.names, ends, effects.reshape(len(ends), 2, -1), map(tuple, numbers))),
        layout.base,
        tuple(rules),
        bool((missing == usual).all()),
        layout.lookup,
    )


def _rows_of_ramp(ramp: Ramp, truths: Floats) -> NDArray[np.intp]:
    """Return the ranges over which a ramp slopes. A step goes with the range on its true side."""
    if ramp.low < ramp.high:
        return np.flatnonzero(truths[:, 0] != truths[:, 1])
    true_rows = np.flatnonzero(truths[:, 0])
    return true_rows[:1] if ramp.operator == "above" else true_rows[-1:]


class _Layout(NamedTuple):
    """The rows of a table, before their effects are known."""

    names: list[tuple[str, ...]]
    ends: list[tuple[Any, Any]]
    lookup: NDArray[Any]
    base: Any
    usual: Any


def _groups(column: CategoricalColumn, rules: Numbered) -> _Layout:
    """Group the levels that no rule tells apart, and order the groups by falling effect."""
    codes, other = np.arange(column.n_codes), len(column.levels)
    truths = np.array([rule.conditions[0].truth(codes) for rule in rules.values()])
    alike: dict[bytes, list[int]] = {}
    for code in np.argsort(-_sum(rules, codes[:-1])[:, 0], kind="stable").tolist():
        alike.setdefault(truths[:, code].tobytes(), []).append(code)
    groups = [*alike.values(), [other + 1]]
    lookup = np.empty(column.n_codes, dtype=np.intp)
    for row, group in enumerate(groups):
        lookup[group] = row
    names = [*map(quoted, column.levels), "any other", "missing"]
    usual = column.levels.index(column.usual) if column.usual in column.levels else other
    shares = column.shares or [0] * column.n_codes
    commonest = [max(group, key=lambda code: (code == usual, shares[code])) for group in groups]
    named = [tuple(names[code] for code in group) for group in groups]
    return _Layout(named, [(code, code) for code in commonest], lookup, usual, usual)


class _Cut(NamedTuple):
    """The boundary between two ranges."""

    at: float
    is_in_lower: bool  # the value `at` itself belongs to the range below
    jumps: bool


def _ranges(column: NumericColumn, rules: Numbered) -> _Layout:
    """Cut the column at every end of a ramp, so that the effect is linear within each range."""
    ramps = [c for rule in rules.values() for c in rule.conditions if c.kind == "ramp"]
    cuts = list(_cuts(column, ramps))

    def inside(cut: _Cut, direction: int) -> float:
        is_outside = cut.jumps and cut.is_in_lower == (direction > 0)
        if is_outside or cut.at in column.special:
            return math.nextafter(cut.at, direction * math.inf)
        return cut.at

    names, ends = [], []
    for lower, upper in pairwise([None, *cuts, None]):
        names.append(_range_name(column, lower, upper))
        values = [inside(cut, side) for cut, side in ((lower, 1), (upper, -1)) if cut]
        values = values or [inside(_Cut(column.usual, True, False), 1)]
        ends.append((values[0], values[-1]))
    largest = [cut.at if cut.is_in_lower else math.nextafter(cut.at, -math.inf) for cut in cuts]
    lookup = np.array([*largest, math.inf])
    base = min(ends[lookup.searchsorted(column.usual)], key=lambda end: abs(end - column.usual))
    names += [*(f"code {column.format(code)}" for code in column.special), "missing"]
    ends += [(code, code) for code in (*column.special, math.nan)]
    return _Layout([(name,) for name in names], ends, lookup, base, column.usual)


def _cuts(column: NumericColumn, ramps: Sequence[Ramp]) -> Iterator[_Cut]:
    """A step is false at its own value, so steps in both directions give that value a row."""
    steps = {(ramp.low, ramp.operator) for ramp in ramps if ramp.low == ramp.high}
    for at in sorted({float(end) for ramp in ramps for end in (ramp.low, ramp.high)}):
        if (at, "below") in steps:
            yield _Cut(at, False, True)
        if (at, "above") in steps:
            yield _Cut(at, True, True)
        elif (at, "below") not in steps:  # the column's largest value starts the last range
            yield _Cut(at, at != column.high, False)


def _range_name(column: NumericColumn, lower: _Cut | None, upper: _Cut | None) -> str:
    low, high = (column.format(cut.at) if cut else "" for cut in (lower, upper))
    if upper is None:
        if lower is None:
            return "any value"
        return f"over {low}" if lower.is_in_lower else f"{low} or more"
    if lower is None:
        return f"up to {high}" if upper.is_in_lower else f"under {high}"
    if lower.at == upper.at:
        return f"exactly {low}"
    opening = "from " if not lower.is_in_lower else "over " if lower.jumps else ""
    return f"{opening}{low} to {'' if upper.is_in_lower else 'under '}{high}"


def _checked(points: Sequence[float], model: RuleModel) -> Points:
    if len(model.labels) != 2:
        raise InputError(
            f"points stand for the odds of two classes, and {model.target!r} "
            f"{'has more' if model.labels else 'is an amount'}; leave out the points"
        )
    try:
        scale = Points(*map(float, points))
    except (TypeError, ValueError):
        scale = Points(0, 0, 0)
    if not (all(abs(part) < 1e9 for part in scale) and scale.odds > 0 and scale.doubling):
        raise InputError(
            "points are three numbers, such as 600,50,20: 600 points at odds of 50 to 1, and 20 "
            "more to double the odds. The odds must be above 0, and the last must not be 0"
        )
    return scale


def _in_points(exact: Card, points: Points) -> Card:
    """Scale the card, and round its start, weights and effects at breakpoints to whole points."""
    factor = -points.doubling / math.log(2)

    def scaled(statistics: RowStatistics | None) -> RowStatistics | None:
        if statistics is None or not statistics.lower:
            return statistics
        bounds = np.sort(factor * np.array([statistics.lower, statistics.upper]), axis=0)
        return statistics.with_bounds(*bounds.round())

    start = points.score + factor * (exact.start + math.log(points.odds))
    errors = [start.round() - start]  # of each part, what it can add to the error of a total
    tables, joint = [], []
    for table in exact.tables:
        effects = factor * np.array([row.effects for row in table.rows])
        errors.append(effects.round() - effects)
        pairs = zip(table.rows, effects.round(), strict=True)
        rows = (replace(row, effects=e, statistics=scaled(row.statistics)) for row, e in pairs)
        tables.append(replace(table, rows=tuple(rows)))
    for part in exact.joint:
        weight = factor * part.rule.weight
        errors.append(np.array([0, round(weight) - weight]))
        rule = replace(part.rule, weight=float(round(weight)))
        joint.append(Joint(part.number, rule, scaled(part.statistics)))
    error = float(max(sum(e.max() for e in errors), -sum(e.min() for e in errors)))
    return Card(start.round(), tuple(tables), tuple(joint), 0, exact.interval_level, points, error)
