"""The conditions that a simpler model is built from: merged, stretched and negated."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdt.fitting.sample import Sample, Term
from nsdt.rules.conditions import (
    BinTable,
    Condition,
    LevelSet,
    LevelTable,
    MissingTest,
    Ramp,
    SpecialTest,
)
from nsdt.rules.rule import PerOutput, Rule, per_output
from nsdt.table.columns import Floats

Numbers = tuple[
    int, ...
]  # a rule without its weight: the numbers of its conditions, in rising order

NEAR_DUPLICATE = 0.99  # the correlation of two conditions' truths
MAX_COMPARED = 128  # a new condition is compared with the first this many of its column
MIN_TRUTH_RANGE = 0.2  # a table whose truth varies by less than this share counts as constant


def negation(number: int) -> int:
    """Conditions are numbered in pairs: 0 and 1 negate each other, then 2 and 3, and so on."""
    return number ^ 1


class Pool:
    """Drops the conditions that are constant on the sample, and merges near-duplicates.

    Of near-duplicates, the one in the earliest rule is kept. Models list important rules first.
    A condition without a negation has a stand-in that covers no row, so no readable rule has it.
    """

    def __init__(self, rules: Sequence[Rule], sample: Sample) -> None:
        self.conditions: list[Condition] = []
        self._sample, self._nodes = sample, _unused_nodes(rules)
        self._means: list[float] = []
        self._covered: list[NDArray[np.uint8]] = []  # one bit per row: is the truth above 0.5?

        uses: dict[str, list[tuple[int, Condition]]] = defaultdict(list)
        for rule_number, rule in enumerate(rules):
            for condition in rule.conditions:
                uses[condition.column.name].append((rule_number, condition))
        members: list[set[int]] = [set() for _ in rules]
        weights = [rule.weights for rule in rules]
        for column_uses in uses.values():
            for rule_number, number, factor in self._add_column(column_uses):
                weights[rule_number] *= factor
                if number is not None:
                    members[rule_number].add(number)

        self.rules: dict[Numbers, Floats] = {}  # with their weights
        for numbers, weight in zip(members, weights, strict=True):
            if numbers and weight.any():
                term = self._without_repeats(numbers)
                self.rules[term] = self.rules.get(term, 0.0) + weight

    def conditions_of(self, term: Numbers) -> Term:
        return tuple(self.conditions[number] for number in term)

    def is_readable(self, term: Numbers) -> bool:
        """Whether the rule covers a row, and has no two conditions of one column and side."""
        if len({_side(condition) for condition in self.conditions_of(term)}) < len(term):
            return False
        return bool(np.bitwise_and.reduce([self._covered[number] for number in term]).any())

    def _add_column(
        self, uses: list[tuple[int, Condition]]
    ) -> Iterator[tuple[int, int | None, float]]:
        """Yield each use's rule, its condition's number or None, and a factor for the weight."""
        first = len(self.conditions)
        standardized = np.empty((MAX_COMPARED, len(self._sample.weight)), dtype=np.float32)
        for rule_number, original in uses:
            values = self._sample.values[original.column.name]
            condition, factor = _stretched(original, values, self._nodes)
            if condition is None:
                yield rule_number, None, factor
                continue
            truth = self._sample.truth(condition)
            truth = truth - truth.mean()
            truth /= np.linalg.norm(truth)
            n_distinct = (len(self.conditions) - first) // 2
            correlations = standardized[:n_distinct] @ truth
            can_negate = [_has_negation(c) for c in self.conditions[first::2][:MAX_COMPARED]]
            correlations = np.where(can_negate, correlations, correlations.clip(min=0))
            if n_distinct > 0 and np.abs(correlations).max() >= NEAR_DUPLICATE:
                nearest = int(np.abs(correlations).argmax())
                number = first + 2 * nearest
                if correlations[nearest] < 0:
                    number = negation(number)
            else:
                number = len(self.conditions)
                self._append(condition)
                if _has_negation(condition):
                    self._append(negated(condition, values, self._nodes))
                else:
                    self._append(condition)
                    self._covered[-1][:] = 0
                if n_distinct < MAX_COMPARED:
                    standardized[n_distinct] = truth
            yield rule_number, number, factor

    def _append(self, condition: Condition) -> None:
        truth = self._sample.truth(condition)
        self.conditions.append(condition)
        self._means.append(float(truth.mean()))
        self._covered.append(np.packbits(truth > 0.5))

    def _without_repeats(self, numbers: set[int]) -> Numbers:
        """Of the conditions on one column and side, keep the strictest."""
        strictest: dict[tuple[str, str], int] = {}
        for number in sorted(numbers, key=lambda number: (self._means[number], number)):
            strictest.setdefault(_side(self.conditions[number]), number)
        return tuple(sorted(strictest.values()))


def _side(condition: Condition) -> tuple[str, str]:
    if condition.column.type == "categorical":
        return condition.column.name, "set"
    return condition.column.name, condition.operator


def merge_duplicates(intercept: PerOutput, rules: Sequence[Rule]) -> tuple[PerOutput, list[Rule]]:
    """Return the same model with no constant condition and no two rules alike."""
    nodes = _unused_nodes(rules)
    merged: dict[frozenset[Hashable], Rule] = {}
    for rule in rules:
        weight, conditions = rule.weights, []
        for condition in _merge_conditions(rule.conditions, nodes):
            if condition.kind != "ramp" and condition.table.min() == condition.table.max():
                weight *= float(condition.table[0])
            else:
                conditions.append(condition)
        if not conditions:
            intercept = _add(intercept, weight)
            continue
        # The counts tell a ramp from its square.
        keys = [_key(condition) for condition in conditions]
        key: frozenset[Hashable] = frozenset((k, keys.count(k)) for k in keys)
        if key in merged:
            merged[key] = replace(merged[key], weight=_add(merged[key].weight, weight))
        else:
            merged[key] = Rule(per_output(weight), tuple(conditions))
    return intercept, [rule for rule in merged.values() if rule.weights.any()]


def _merge_conditions(conditions: Sequence[Condition], nodes: Iterator[int]) -> list[Condition]:
    """Multiply a rule's sets on one column, and its thresholds on one column and side.

    The two ends of an interval stay two conditions. So do two ramps, whose product is no ramp.
    """
    merged: dict[Hashable, Condition] = {}
    for position, condition in enumerate(conditions):
        name = condition.column.name
        group: Hashable = (name, condition.kind)
        if condition.kind in ("bins", "missing"):
            group = (name, condition.operator)
        elif condition.kind == "ramp":
            group = position
        elif condition.kind == "special":
            group = (name, condition.value)
        earlier = merged.get(group)
        if earlier is None:
            merged[group] = condition
        elif isinstance(earlier, BinTable | LevelTable) and condition.kind != "ramp":
            merged[group] = _with_table(earlier, earlier.table * condition.table, next(nodes))
        elif isinstance(earlier, LevelSet) and isinstance(condition, LevelSet):
            merged[group] = _intersection(earlier, condition)
    return list(merged.values())


def _intersection(first: LevelSet, second: LevelSet) -> LevelSet:
    *truths, other, missing = (first.table * second.table).tolist()
    pairs = zip(first.column.levels, truths, strict=True)
    levels = tuple(level for level, truth in pairs if truth != other)
    return replace(first, operator="not in" if other else "in", levels=levels, missing=missing)


def _key(condition: Condition) -> Hashable:
    """Return a value that is equal for two conditions if they have the same truths."""
    if condition.kind == "ramp":
        return condition
    return condition.column.name, condition.table.tobytes()


def _add(first: PerOutput, second: Floats) -> PerOutput:
    sums = [float(f"{total:.15g}") for total in first + second]  # 0.1 + 0.2 must print as 0.3
    return per_output(np.array(sums))


def _unused_nodes(rules: Sequence[Rule]) -> Iterator[int]:
    """Return node numbers for new tables: conditions with one number count as one node."""
    tables = [c for rule in rules for c in rule.conditions if isinstance(c, BinTable | LevelTable)]
    return count(1 + max((table.node for table in tables), default=0))


def _with_table(condition: BinTable | LevelTable, table: Floats, node: int) -> Condition:
    """Return the condition with new truths, one per code of its column."""
    *truths, missing = table.tolist()
    if isinstance(condition, BinTable):
        return replace(condition, truths=tuple(truths), missing=missing, node=node)
    *truths, other = truths
    return replace(condition, truths=tuple(truths), other=other, missing=missing, node=node)


def _stretched(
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
    return _with_table(condition, table, next(nodes)), high


def _has_negation(condition: Condition) -> bool:
    """No one condition is true for all but a special value, and every ramp is 0 for them."""
    if isinstance(condition, Ramp):
        return not condition.column.special
    return not isinstance(condition, SpecialTest)


def negated(condition: Condition, values: NDArray[Any], nodes: Iterator[int]) -> Condition:
    """Return a condition of the same kind whose truth on `values` is 1 less this one's."""
    if isinstance(condition, BinTable):
        flipped = replace(condition, operator="gt" if condition.operator == "le" else "le")
        return _with_table(flipped, 1 - condition.table, next(nodes))
    if isinstance(condition, LevelTable):
        return _with_table(condition, 1 - condition.table, next(nodes))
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
