"""The rules that the search may try next: its own, with one condition changed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from nsdt.fitting.simplify.pool import Pool, Term, negation
from nsdt.fitting.simplify.sample import Array, Sample
from nsdt.rules.conditions import required_sign

MAX_CONDITIONS = 640  # whose truths are held in memory; a negation needs none of its own
EXTENSIONS_PER_RULE = 2
NEW_RULES = 30


class Candidates:
    """A candidate's conditions, or their negations, stand together in one of the model's rules.

    So the small model has no interaction of columns that the full one lacks.
    """

    def __init__(
        self, start: Sequence[Term], pool: Pool, sample: Sample, monotonic: Mapping[str, int]
    ) -> None:
        self.pool, self.monotonic = pool, monotonic
        # For each pair of a condition and its negation, the one that the model uses first.
        first_used: dict[int, int] = {}
        for term in [*start, *pool.rules]:
            for number in term:
                first_used.setdefault(number // 2, number)
        self.numbers = list(first_used.values())[:MAX_CONDITIONS]
        self.truths = np.empty((len(self.numbers), len(sample.weight)), dtype=np.float32)
        self.row_of: dict[int, int] = {}
        for row, number in enumerate(self.numbers):
            self.truths[row] = sample.truth(pool.conditions[number])
            self.row_of[number] = self.row_of[negation(number)] = row
        self.rules_with: dict[int, set[Term]] = defaultdict(set)  # by row
        for term in pool.rules:
            for row in self._rows(term):
                self.rules_with[row].add(term)

    def outputs(self, terms: Sequence[Term]) -> Array:
        """Return each term's product of truths, with shape (n_terms, n_rows)."""
        outputs = np.ones((len(terms), self.truths.shape[1]), dtype=np.float32)
        for output, term in zip(outputs, terms, strict=True):
            for number in term:
                row = self.row_of[number]
                output *= self.truths[row] if number == self.numbers[row] else 1 - self.truths[row]
        return outputs

    def sign(self, term: Term) -> int | None:
        return required_sign(self.pool.conditions_of(term), self.monotonic)

    def allowed(self, terms: Iterable[Term]) -> list[Term]:
        """Return the distinct terms that are readable and can be monotonic, in their order."""
        distinct = dict.fromkeys(terms)
        return [t for t in distinct if self.pool.is_readable(t) and self.sign(t) is not None]

    def near(self, terms: Sequence[Term], gradient: Array, hessian: Array) -> list[Term]:
        """Return the terms with a condition removed, negated, added or replaced, and new ones."""
        shorter, negated = [], []
        for term in terms:
            if len(term) > 1:
                for number in term:
                    rest = tuple(other for other in term if other != number)
                    shorter.append(rest)
                    negated.append(_extended(rest, negation(number)))
        near = [*shorter, *negated]
        near += [(number,) for number in self._best_additions((), gradient, hessian)[:NEW_RULES]]
        for parent in dict.fromkeys([*terms, *shorter]):
            for number in self._best_additions(parent, gradient, hessian)[:EXTENSIONS_PER_RULE]:
                near += [_extended(parent, number), _extended(parent, negation(number))]
        return near

    def _best_additions(self, parent: Term, gradient: Array, hessian: Array) -> list[int]:
        """Return each column's most promising condition to add to the parent, the best first."""
        if parent:
            rules = set.intersection(*(self.rules_with[row] for row in self._rows(parent)))
            rows = sorted({row for term in rules for row in self._rows(term)} - self._rows(parent))
            truths = self.truths[rows]
        else:
            rows, truths = list(range(len(self.truths))), self.truths
        # The gain of a Newton step on the new rule and its parent, with all other rules fixed.
        # It is the same for a condition and its negation.
        output = self.outputs([parent])[0]
        hessian, gradient = hessian * output**2, gradient * output
        total = hessian.sum() + 1e-9
        overlap = truths @ hessian
        slopes = [truths @ g - overlap * g.sum() / total for g in gradient]  # one per output
        variance = truths**2 @ hessian - overlap**2 / total
        gains = np.square(slopes).sum(axis=0) / (np.maximum(variance, 0) + 1e-3 * total)
        best: dict[str, int] = {}
        for i in np.argsort(-gains, kind="stable"):
            number = self.numbers[rows[i]]
            best.setdefault(self.pool.conditions[number].column.name, number)
        return list(best.values())

    def _rows(self, term: Term) -> set[int]:
        return {self.row_of[number] for number in term if number in self.row_of}


def _extended(term: Term, number: int) -> Term:
    return tuple(sorted((*term, number)))
