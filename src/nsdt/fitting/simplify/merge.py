"""The simplifications that change no score: constant conditions and exact duplicates."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from nsdt.fitting.simplify.conditions import unused_nodes, with_table
from nsdt.rules.conditions import BinTable, Condition, LevelSet, LevelTable
from nsdt.rules.rule import PerOutput, Rule, per_output
from nsdt.table.columns import Floats


def merge_duplicates(intercept: PerOutput, rules: Sequence[Rule]) -> tuple[PerOutput, list[Rule]]:
    """Return the same model with no constant condition and no two rules alike."""
    nodes = unused_nodes(rules)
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
            merged[group] = with_table(earlier, earlier.table * condition.table, next(nodes))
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
