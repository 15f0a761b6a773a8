"""Shrinking a rule model to a budget of conditions."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from nsdt.errors import InputError
from nsdt.fitting.glm import scale_to_effective_size
from nsdt.fitting.pool import Numbers, Pool, merge_duplicates, negation
from nsdt.fitting.refit import balanced, redescribed, training_rows, with_new_weights
from nsdt.fitting.sample import Array, Fit, Sample, draw_rows, without_outliers
from nsdt.fitting.stepwise import Options, Stepwise
from nsdt.rules.conditions import Condition, LevelSet, LevelTable, required_sign
from nsdt.rules.model import Model, RuleModel
from nsdt.rules.rule import Rule, per_output
from nsdt.table.rows import Rows

MAX_ROWS, MAX_PRUNING_ROWS = 16_000, 4_000
MAX_REFIT_CELLS = 30_000_000  # rules × rows
# A target is this much the model's prediction, and the rest the label. Predictions are less noisy
# than labels, so a sample is enough, and the small model agrees more often with the full one.
MODEL_SHARE = 0.75

CONDITION_COST = 2.0  # in deviance, as in AIC
LEVEL_COST = 2e-5  # in mean deviance per row, for each listed level: a long set is hard to read
# These two keep out rules that repeat, mirror or cancel others.
MAX_CORRELATION = 0.9
MIN_UNEXPLAINED = 0.03

MAX_SEARCH_CONDITIONS = 300  # bounds the search's time and memory
START_FACTOR = 3  # the search starts from this many times the budget
SHRINK = 0.88  # of the size, per round, on the way down to the budget
# Then the size, as a multiple of the budget, goes up and down to get out of local optima.
CYCLES = (1.15, 1.3, 1.15, 1.05, 1.0, 1.0) * 3
MAX_CANDIDATE_CONDITIONS = 640  # whose truths are held in memory; a negation needs none
EXTENSIONS_PER_RULE = 2
NEW_RULES = 30


def simplified(
    model: Model, X: Any, y: Any, budget: int, sample_weight: Any, exposure: Any
) -> Model:
    """Return the model with at most `budget` conditions.

    Each new rule is a part of an old one, in which a condition may be negated. A model that is
    already small enough only loses its exact duplicates and constant conditions, so its scores
    do not change.
    """
    model.require_product("a simpler model")
    if isinstance(budget, bool) or not isinstance(budget, Integral) or budget < 1:
        raise InputError(f"max_total_conditions must be a whole number from 1 up, not {budget!r}")
    rows = training_rows(model, X, y, sample_weight, exposure)
    intercept, rules = merge_duplicates(model.intercept, model.rules)
    merged = replace(model, intercept=intercept, rules=tuple(rules))
    if sum(len(rule.conditions) for rule in model) <= budget:
        return redescribed(merged, rows)

    l2 = model.refitting.l2 + model.refitting.l2_per_row * len(rows)
    terms = _Search(merged, rows, l2).run(budget).terms
    # The weights start at 0, where Newton's method is safe whatever the rules are.
    zero = per_output(np.zeros(model.objective.n_outputs))
    small = replace(model, intercept=zero, rules=tuple(Rule(zero, term) for term in terms))
    some, max_rows = rows, MAX_REFIT_CELLS // (1 + len(terms))
    if len(rows) > max_rows:
        drawn, factors = draw_rows(rows.weight, max_rows, np.random.default_rng(0))
        some = rows.take(drawn)
        weight = factors if some.sample_weight is None else factors * some.sample_weight
        some = replace(some, sample_weight=weight)
        l2 *= (
            scale_to_effective_size(some.weight).sum() / scale_to_effective_size(rows.weight).sum()
        )
    return redescribed(balanced(with_new_weights(small, some, l2), rows), rows)


class _Search:
    """A local search for the rules of the least penalized deviance within a budget."""

    def __init__(self, model: RuleModel, rows: Rows, l2: float) -> None:
        objective, self.l2, self.monotonic = model.objective, l2, model.refitting.monotonic
        y, scale = objective.standardize(without_outliers(rows.y, objective), rows.weight)
        labels = Sample.of({}, y, rows.weight, objective)
        drawn, factors = labels.draw(MAX_ROWS, np.random.default_rng(0))
        reading = model.read(rows.frame.iloc[drawn])
        labels = labels.take(drawn)
        labels = replace(labels, values=reading.values, weight=labels.weight * factors)
        scores = model.decision_function(reading).reshape(len(drawn), -1).T
        scores = (scores - scale.offset) / scale.unit
        sample = labels.over(labels.remaining_noise(scores))
        self.sample = sample.toward(objective.inverse_link(scores), MODEL_SHARE)
        self.pool = Pool(model.rules, self.sample)
        self.level_cost = LEVEL_COST * float(scale_to_effective_size(rows.weight).sum())

    def run(self, budget: int) -> Fit:
        pool, sample, size = self.pool, self.sample, min(budget, MAX_SEARCH_CONDITIONS)
        start = _pruned(pool, sample, min(START_FACTOR * budget, MAX_SEARCH_CONDITIONS))
        candidates = _Candidates(start, pool, sample, self.monotonic)
        terms, fit = self._fit(candidates.allowed(start))
        within_budget = [sample.constant()]
        for limit in _limits(sum(map(len, terms)), size):
            terms, fit = self._fit(self._round(terms, fit, candidates, limit))
            within_budget += [fit] * (sum(map(len, terms)) <= size)
        if budget > size:  # pruning alone can use the whole budget, but is often worse
            within_budget += [self._fit(candidates.allowed(_pruned(pool, sample, budget)))[1]]
        return min(within_budget, key=self._loss)

    def _round(
        self, terms: list[Numbers], fit: Fit, candidates: "_Candidates", limit: int
    ) -> list[Numbers]:
        scores = self.sample.scores(fit)
        gradient, hessian = self.sample.derivatives(scores)
        near = candidates.near(terms, gradient, hessian.sum(axis=0))
        if not (tried := candidates.allowed([*terms, *near])):
            return []
        conditions = [self.pool.conditions_of(term) for term in tried]
        options = Options(
            self.sample.outputs(conditions),
            costs=np.array([self._cost(term) for term in conditions]),
            sizes=np.array([len(term) for term in tried]),
            signs=np.array([candidates.sign(term) for term in tried]),
            min_unexplained=MIN_UNEXPLAINED,
            max_correlation=MAX_CORRELATION,
        )
        stepwise = Stepwise(options, scores, gradient, hessian, self.l2)
        current = stepwise.without_similar(list(range(len(terms))))
        return [tried[number] for number in stepwise.select(current, limit)]

    def _fit(self, terms: list[Numbers]) -> tuple[list[Numbers], Fit]:
        """Fit the weights. Return the terms that stay, and the fit."""
        numbers = {self.pool.conditions_of(term): term for term in terms}
        fit = self.sample.fit(list(numbers), self.l2, self.monotonic)
        return [numbers[term] for term in fit.terms], fit

    def _loss(self, fit: Fit) -> float:
        return 2 * self.sample.loss(self.sample.scores(fit)) + sum(map(self._cost, fit.terms))

    def _cost(self, term: Sequence[Condition]) -> float:
        return CONDITION_COST * len(term) + self.level_cost * sum(map(_n_listed_levels, term))


def _limits(start: int, budget: int) -> list[int]:
    """Return the number of conditions that each round may keep."""
    limits = []
    while (start := int(start * SHRINK)) > budget:
        limits.append(start)
    return [*limits, budget, *(math.ceil(budget * factor) for factor in CYCLES)]


def _n_listed_levels(condition: Condition) -> int:
    if isinstance(condition, LevelSet):
        return len(condition.levels)
    if isinstance(condition, LevelTable):
        n_inside = int((condition.table[:-2] > 0.5).sum())
        return min(n_inside, len(condition.truths) - n_inside)
    return 0


class _Candidates:
    """The rules that the search may try next: its own, with one condition changed.

    A candidate's conditions, or their negations, stand together in one of the model's rules. So the
    small model has no interaction of columns that the full one lacks.
    """

    def __init__(
        self, start: Sequence[Numbers], pool: Pool, sample: Sample, monotonic: Mapping[str, int]
    ) -> None:
        self.pool, self.sample, self.monotonic = pool, sample, monotonic
        # For each pair of a condition and its negation, the one that the model uses first.
        first_used: dict[int, int] = {}
        for term in [*start, *pool.rules]:
            for number in term:
                first_used.setdefault(number // 2, number)
        self.numbers = list(first_used.values())[:MAX_CANDIDATE_CONDITIONS]
        self.truths = np.empty((len(self.numbers), len(sample.weight)), dtype=np.float32)
        self.row_of: dict[int, int] = {}
        for row, number in enumerate(self.numbers):
            self.truths[row] = sample.truth(pool.conditions[number])
            self.row_of[number] = self.row_of[negation(number)] = row
        self.rules_with: dict[int, set[Numbers]] = defaultdict(set)  # by row
        for term in pool.rules:
            for row in self._rows(term):
                self.rules_with[row].add(term)

    def sign(self, term: Numbers) -> int | None:
        return required_sign(self.pool.conditions_of(term), self.monotonic)

    def allowed(self, terms: Iterable[Numbers]) -> list[Numbers]:
        """Return the distinct terms that are readable and can be monotonic, in their order."""
        # A one-condition rule is equivalent to its negation, so the model's own is used.
        own: dict[Numbers, Numbers] = {(negation(n),): (n,) for n in self.numbers}
        distinct = dict.fromkeys(own.get(term, term) for term in terms)
        return [t for t in distinct if self.pool.is_readable(t) and self.sign(t) is not None]

    def near(self, terms: Sequence[Numbers], gradient: Array, hessian: Array) -> list[Numbers]:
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

    def _best_additions(self, parent: Numbers, gradient: Array, hessian: Array) -> list[int]:
        """Return each column's most promising condition to add to the parent, the best first."""
        if parent:
            rules = set.intersection(*(self.rules_with[row] for row in self._rows(parent)))
            rows = sorted({row for term in rules for row in self._rows(term)} - self._rows(parent))
            truths = self.truths[rows]
        else:
            rows, truths = list(range(len(self.truths))), self.truths
        # The gain of a Newton step on the new rule and its parent, with all other rules fixed.
        # It is the same for a condition and its negation.
        output = self.sample.outputs([self.pool.conditions_of(parent)])[0]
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

    def _rows(self, term: Numbers) -> set[int]:
        return {self.row_of[number] for number in term if number in self.row_of}


def _extended(term: Numbers, number: int) -> Numbers:
    return tuple(sorted((*term, number)))


class _Shortened(NamedTuple):
    term: Numbers
    error: float  # the variance of the whole rule's contribution that the term cannot explain


def _pruned(pool: Pool, sample: Sample, budget: int) -> list[Numbers]:
    """Shorten or drop rules, the least error per condition first, until `budget` are left.

    This first cut evaluates each rule on its own, and so scales to any number of rules.
    """
    sample = sample.subsample(MAX_PRUNING_ROWS, np.random.default_rng(0))
    share = (sample.weight / sample.weight.sum()).astype(np.float32)
    paths = []
    for term, weights in pool.rules.items():
        truths = np.array([sample.truth(condition) for condition in pool.conditions_of(term)])
        paths.append(_shortening_path(term, float(weights @ weights), truths, share))

    size = sum(len(term) for term in pool.rules)
    steps = [(*_cheapest_step(path), number) for number, path in enumerate(paths)]
    heapq.heapify(steps)
    while size > budget:
        _, n_removed, number = heapq.heappop(steps)
        size -= n_removed
        paths[number] = paths[number][n_removed:]
        if len(paths[number]) > 1:
            heapq.heappush(steps, (*_cheapest_step(paths[number]), number))
    kept: dict[Numbers, None] = {}
    for path in paths:
        term = path[0].term
        is_mirror = len(term) == 1 and (negation(term[0]),) in kept
        if term and not is_mirror:
            kept[term] = None
    return list(kept)


def _shortening_path(
    term: Numbers, squared_weight: float, truths: Array, share: Array
) -> list[_Shortened]:
    """Return the rule, then the rule with one condition fewer each time, down to none."""
    whole = truths.prod(axis=0)
    whole -= whole @ share
    variance = float(whole**2 @ share)
    path = [_Shortened(term, 0.0)]
    while len(term) > 1:
        outputs = _products_leaving_one_out(truths)
        outputs -= (outputs @ share)[:, None]
        explained = (outputs @ (whole * share)) ** 2 / (outputs**2 @ share + 1e-12)
        dropped = int(explained.argmax())
        term, truths = term[:dropped] + term[dropped + 1 :], np.delete(truths, dropped, axis=0)
        path.append(_Shortened(term, squared_weight * (variance - float(explained[dropped]))))
    return [*path, _Shortened((), squared_weight * variance)]


def _products_leaving_one_out(truths: Array) -> Array:
    products = np.ones_like(truths)
    before, after = np.ones_like(truths[0]), np.ones_like(truths[0])
    for i in range(1, len(truths)):
        before *= truths[i - 1]
        after *= truths[-i]
        products[i] *= before
        products[-i - 1] *= after
    return products


def _cheapest_step(path: list[_Shortened]) -> tuple[float, int]:
    """Return the least error per removed condition along the path, and how many that removes."""
    return min(((path[n].error - path[0].error) / n, n) for n in range(1, len(path)))
