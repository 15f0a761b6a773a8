"""The model's distinct conditions with their negations, and its rules in terms of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from nsdt.fitting.simplify.conditions import has_negation, negated, stretched, unused_nodes
from nsdt.fitting.simplify.sample import Sample
from nsdt.rules.conditions import Condition
from nsdt.rules.rule import Rule
from nsdt.table.columns import Floats

Term = tuple[int, ...]  # a rule without its weight: the numbers of its conditions, in rising order

NEAR_DUPLICATE = 0.99  # the correlation of two conditions' truths
MAX_COMPARED = 128  # a new condition is compared with the first this many of its column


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
        self._sample, self._nodes = sample, unused_nodes(rules)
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

        self.rules: dict[Term, Floats] = {}  # with their weights
        for numbers, weight in zip(members, weights, strict=True):
            if numbers and weight.any():
                term = self._without_repeats(numbers)
                self.rules[term] = self.rules.get(term, 0.0) + weight

    def conditions_of(self, term: Term) -> tuple[Condition, ...]:
        return tuple(self.conditions[number] for number in term)

    def is_readable(self, term: Term) -> bool:
        """Whether the rule covers at least one row, and says nothing twice."""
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
            condition, factor = stretched(original, values, self._nodes)
            if condition is None:
                yield rule_number, None, factor
                continue
            truth = self._sample.truth(condition)
            truth -= truth.mean()
            truth /= np.linalg.norm(truth)
            n_distinct = (len(self.conditions) - first) // 2
            correlations = standardized[:n_distinct] @ truth
            can_negate = [has_negation(c) for c in self.conditions[first::2][:MAX_COMPARED]]
            correlations = np.where(can_negate, correlations, correlations.clip(min=0))
            if n_distinct > 0 and np.abs(correlations).max() >= NEAR_DUPLICATE:
                nearest = int(np.abs(correlations).argmax())
                number = first + 2 * nearest
                if correlations[nearest] < 0:
                    number = negation(number)
            else:
                number = len(self.conditions)
                self._append(condition)
                if has_negation(condition):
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

    def _without_repeats(self, numbers: set[int]) -> Term:
        """Of the conditions on one column and side, keep the strictest."""
        strictest: dict[tuple[str, str], int] = {}
        for number in sorted(numbers, key=lambda number: (self._means[number], number)):
            strictest.setdefault(_side(self.conditions[number]), number)
        return tuple(sorted(strictest.values()))


def _side(condition: Condition) -> tuple[str, str]:
    if condition.column.type == "categorical":
        return condition.column.name, "set"
    return condition.column.name, condition.operator
