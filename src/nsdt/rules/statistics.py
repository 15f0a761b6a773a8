"""What a model keeps of its training rows: coverage, importance and distributions."""

import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.rules.card import card, has_card
from nsdt.rules.model import CardStatistics, Model, RowStatistics, RuleModel, ScoreBins, shares
from nsdt.rules.rule import Rule, per_output
from nsdt.rules.scoring import Scorer
from nsdt.table.cells import MISSING_WORDS
from nsdt.table.columns import CategoricalColumn, Column, Floats, NumericColumn, Reading
from nsdt.table.levels import level_key
from nsdt.table.rows import Rows
from nsdt.table.schema import MIN_SHARED_ROWS

SECONDS_PER_DAY = 86_400


def described(model: Model, rows: Rows, sample: Rows | None = None) -> Model:
    """Return the model with its statistics measured on these rows, and without intervals.

    If a sample of them is given, it serves for everything but the card.
    """
    some = rows if sample is None else sample
    reading = model.read(some.frame)
    model = _with_distributions(model, reading, some)
    if not has_card(model):
        return replace(model, card_statistics=CardStatistics())
    reading = reading if sample is None else model.read(rows.frame)
    return replace(model, card_statistics=_card_statistics(model, reading, rows))


def with_intervals(
    model: Model,
    level: float,
    column_bounds: Callable[[Column, NDArray[Any], Any], tuple[Floats, Floats]],
    joint_bounds: Callable[[Rule], tuple[Floats, Floats]],
) -> Model:
    """Store an interval for each effect of a `described` model's card.

    `column_bounds(column, values, base)` gives the (n_values, n_outputs) lower and upper bounds of
    the column's effect at these values, less that at the base. `joint_bounds(rule)` gives the
    (n_outputs,) bounds of the rule's weight.
    """
    stored, view, columns = model.card_statistics, card(model), {}
    for table in view.tables:
        name, values = table.column.name, np.concatenate([row.values for row in table.rows])
        bounds = column_bounds(table.column, values, table.base)
        lower, upper = np.reshape(bounds, (2, len(table.rows), 2, -1))
        columns[name] = tuple(map(RowStatistics.with_bounds, stored.columns[name], lower, upper))
    joint = tuple(
        row.with_bounds(*(np.tile(bound, (2, 1)) for bound in joint_bounds(part.rule)))
        for row, part in zip(stored.joint, view.joint, strict=True)
    )
    return replace(model, card_statistics=CardStatistics(columns, joint, level))


def without_rare_values(model: Model, rows: Rows) -> Model:
    """Remove the extremes and levels that few training rows share, unless a rule needs them."""
    conditions = [condition for rule in model for condition in rule.conditions]
    columns: list[Column] = []
    for column in model.columns:
        values: Any = column.read(rows.frame[column.name])
        own = [c for c in conditions if c.column.name == column.name]
        has_table = any(c.kind in ("bins", "levels") for c in own)  # it needs every bin or level
        if column.type == "numeric":
            column = _with_rounded_range(column, values)
            columns.append(column if has_table else _without_rare_bins(column, values))
        elif not has_table:
            listed = {level for c in own if c.kind == "set" for level in c.levels}
            columns.append(_without_rare_levels(column, values, listed))
    return model.with_columns(columns)


def _with_distributions(model: Model, reading: Reading, rows: Rows) -> Model:
    scores = model.decision_function(reading).reshape(len(rows), -1)
    measured = replace(
        model,
        rules=_with_statistics(model, reading, rows),
        score_bins=tuple(ScoreBins.of(output, rows.sample_weight) for output in scores.T),
        n_reference_rows=len(rows),
    )
    return measured.with_columns(_with_shares(column, reading, rows) for column in model.columns)


def _summands(rows: Rows) -> Floats:
    """Return (3 + n_outputs, n_rows): each row's count, weight, size and size times its targets."""
    weight = np.ones(len(rows)) if rows.sample_weight is None else rows.sample_weight
    size = rows.score_weight
    return np.vstack([size > 0, weight, size, rows.objective.targets(rows.y) * size])


def _card_statistics(model: RuleModel, reading: Reading, rows: Rows) -> CardStatistics:
    view, expected = card(model), model.objective.targets_from(model.predictions(reading))
    summed = np.vstack([_summands(rows), expected * rows.score_weight])
    total = float(summed[1].sum())

    def statistics(sums: Floats) -> RowStatistics:
        count, n_rows, exposure = sums[:3].tolist()
        known = RowStatistics(min(n_rows / total, 1.0), n_rows)
        if count < MIN_SHARED_ROWS:
            return known
        actual, expected = map(tuple, (sums[3:] / exposure).reshape(2, -1).tolist())
        stated = None if rows.exposure is None else exposure
        return replace(known, exposure=stated, actual=actual, expected=expected)

    columns = {}
    for table in view.tables:
        places = table.row_of(reading.values[table.column.name])
        sums = np.array([np.bincount(places, part, len(table.rows)) for part in summed])
        columns[table.column.name] = tuple(map(statistics, sums.T))
    covered = _covered_sums([joint.rule for joint in view.joint], reading, summed)
    return CardStatistics(columns, tuple(map(statistics, covered.T)))


def _covered_sums(rules: Sequence[Rule], reading: Reading, summed: Floats) -> Floats:
    """Sum each line of (n_lines, n_rows) over the rows that each rule covers."""
    sums = np.zeros((len(summed), len(rules)))
    crisp = Scorer.of_truths([rule.crisp() for rule in rules])
    for chunk, indices, holds in crisp.contributions(reading):
        sums[:, indices] += summed[:, chunk] @ holds
    return sums


def _with_shares(column: Column, reading: Reading, rows: Rows) -> Column:
    values = reading.values.get(column.name)
    if values is None and column.name in rows.frame.columns:
        # A column that no rule uses need not be readable.
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            values = column.read(rows.frame[column.name])
    if values is None:
        return column
    if column.type == "numeric" and column.low == column.high:  # drift takes it for a constant
        amounts = np.append(
            values[np.isfinite(values) & ~np.isin(values, column.special)], column.low
        )
        if np.ptp(amounts) > 0:
            widened = replace(column, low=float(amounts.min()), high=float(amounts.max()))
            column = replace(_with_rounded_range(widened, values), usual=column.usual)
    return replace(column, shares=shares(column.encode(values), column.n_codes, rows.sample_weight))


def _with_statistics(model: RuleModel, reading: Reading, rows: Rows) -> tuple[Rule, ...]:
    """Return the rules described on these rows, the most important first."""
    rules, summed = model.rules, _summands(rows)
    weight = summed[1]
    total, squares = np.zeros((2, len(rules)))
    for chunk, indices, outputs in Scorer.of_truths(rules, model.tnorm).contributions(reading):
        total[indices] += weight[chunk] @ outputs
        squares[indices] += weight[chunk] @ outputs**2
    mean = (total / weight.sum()).clip(0, 1)
    std = np.sqrt(np.maximum(squares / weight.sum() - mean**2, 0))

    sums = _covered_sums(rules, reading, summed)

    outcome_field = "positive_rate" if len(rows.target.labels) == 2 else "mean_target"
    measured = []
    for i, rule in enumerate(rules):
        outcome = sums[3:, i] / sums[2, i] if sums[0, i] >= MIN_SHARED_ROWS else None
        if outcome is not None and rows.target.labels:
            outcome = outcome.clip(0, 1)
        statistics: dict[str, Any] = {
            "support": min(float(sums[1, i] / weight.sum()), 1.0),
            "importance": float(np.linalg.norm(rule.weights) * std[i]),
            "mean_output": float(mean[i]),
            outcome_field: None if outcome is None else per_output(outcome),
        }
        measured.append(replace(rule, **statistics))
    return tuple(sorted(measured, key=lambda rule: -rule.importance))


def _with_rounded_range(column: NumericColumn, values: Floats) -> NumericColumn:
    """Move a rare extreme outward, to a round number on a grid of about five steps."""
    unit = SECONDS_PER_DAY if column.is_date else 1
    fifth = (column.high / 5 - column.low / 5 or abs(column.high) or 1) / unit
    power = 10.0 ** math.floor(math.log10(max(fifth, 1 if column.is_date else 1e-300)))
    step = unit * next(power * digit for digit in (1, 2, 5, 10) if power * digit >= fifth)

    def outward(value: float, direction: int) -> float:
        if value == 0 or np.count_nonzero(values == value) >= MIN_SHARED_ROWS:
            return value
        bound = direction * (math.floor(direction * value / step + 1e-9) + 1) * step
        return float(np.clip(float(f"{bound:.15g}"), *column.representable)) + 0.0

    rounded = replace(column, low=outward(column.low, -1), high=outward(column.high, 1))
    if column.usual in (column.low, column.high):  # in a table of very few rows
        return replace(rounded, usual=rounded.low if column.usual == column.low else rounded.high)
    return rounded


def _without_rare_bins(column: NumericColumn, values: Floats) -> NumericColumn:
    """Merge the outer bins until each has enough rows, since an edge may be a row's value."""
    below = np.bincount(column.encode(values), minlength=column.n_bins)[: column.n_bins].cumsum()
    is_kept = np.minimum(below, below[-1] - below)[:-1] >= MIN_SHARED_ROWS
    return replace(column, edges=tuple(compress(column.edges, is_kept)))


def _without_rare_levels(column: CategoricalColumn, codes: Any, listed: set[str]) -> Column:
    counts = dict(zip(column.levels, np.bincount(codes, minlength=column.n_codes), strict=False))
    rare = {level for level, n in counts.items() if n < MIN_SHARED_ROWS and level not in listed}
    if not rare:
        return column
    return replace(
        column,
        levels=tuple(level for level in column.levels if level not in rare),
        usual=None if column.usual in rare else column.usual,
        other_share=column.other_share + float(sum(counts[level] for level in rare) / len(codes)),
        not_missing=tuple(
            sorted({*column.not_missing, *MISSING_WORDS & set(map(level_key, rare))})
        ),
    )
