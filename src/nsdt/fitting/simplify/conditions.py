"""New conditions made from old ones: stretched, negated, or with other truths."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdt.rules.conditions import (
    BinTable,
    Condition,
    LevelSet,
    LevelTable,
    MissingTest,
    Ramp,
    SpecialTest,
)
from nsdt.rules.rule import Rule
from nsdt.table.columns import Floats

MIN_TRUTH_RANGE = 0.2  # a table whose truth varies by less than this share counts as constant


def unused_nodes(rules: Sequence[Rule]) -> Iterator[int]:
    """Return node numbers for new tables: conditions with one number count as one node."""
    tables = [c for rule in rules for c in rule.conditions if isinstance(c, BinTable | LevelTable)]
    return count(1 + max((table.node for table in tables), default=0))


def with_table(condition: BinTable | LevelTable, table: Floats, node: int) -> Condition:
    """Return the condition with new truths, one per code of its column."""
    *truths, missing = table.tolist()
    if isinstance(condition, BinTable):
        return replace(condition, truths=tuple(truths), missing=missing, node=node)
    *truths, other = truths
    return replace(condition, truths=tuple(truths), other=other, missing=missing, node=node)


def stretched(
    condition: Condition, values: NDArray[Any], nodes: Iterator[int]
) -> tuple[Condition | None, float]:
    """Return the condition, or None if it is constant on `values`, and a factor for the weight.

    A table whose truths lie on one side of 0.5 prints no threshold, though it may
    matter. So each table is stretched to run from 0 to 1, and then prints where it turns.
    """
    truth = condition.truth(values)
    low, high = float(truth.min()), float(truth.max())
    if high - low < 1e-6:
        return None, high
    if not isinstance(condition, BinTable | LevelTable):
        return condition, 1.0
    if high - low < MIN_TRUTH_RANGE * high:
        return None, float(truth.mean())
    table = ((condition.table - low) / (high - low)).clip(0, 1)
    return with_table(condition, table, next(nodes)), high


def has_negation(condition: Condition) -> bool:
    """No one condition is true for all but a special value, and every ramp is 0 for them."""
    if isinstance(condition, Ramp):
        return not condition.column.special
    return not isinstance(condition, SpecialTest)


def negated(condition: Condition, values: NDArray[Any], nodes: Iterator[int]) -> Condition:
    """Return a condition of the same kind whose truth on `values` is 1 less this one's."""
    if isinstance(condition, BinTable):
        flipped = replace(condition, operator="gt" if condition.operator == "le" else "le")
        return with_table(flipped, 1 - condition.table, next(nodes))
    if isinstance(condition, LevelTable):
        return with_table(condition, 1 - condition.table, next(nodes))
    if isinstance(condition, MissingTest):
        return replace(condition, missing=1 - condition.missing)
    if isinstance(condition, LevelSet):
        is_in = condition.operator == "in"
        return replace(
            condition, operator="not in" if is_in else "in", missing=1 - condition.missing
        )
    assert isinstance(condition, Ramp)
    return _negated_ramp(condition, values)


def _negated_ramp(ramp: Ramp, values: Floats) -> Ramp:
    low, high, is_above = ramp.low, ramp.high, ramp.operator == "above"
    if low == high and (values == low).any():
        # A step is false at its own value, so its negation must be true there: a ramp that
        # reaches to the next value in the data.
        finite = values[np.isfinite(values)]
        if is_above:
            high = min(finite[finite > low].tolist(), default=low + 1)
        else:
            low = max(finite[finite < high].tolist(), default=high - 1)
    missing = round(1 - ramp.missing, 12)  # it is printed in full
    negation = Ramp(ramp.column, "below" if is_above else "above", low, high, missing)
    usual = negation.with_usual_for_missing()
    return usual if math.isclose(usual.missing, missing, abs_tol=1e-9) else negation
