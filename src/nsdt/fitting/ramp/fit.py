"""Ramp rules from rows: the sample, the teacher, the search and the final weights."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nsdt.fitting.ramp.search import Constraints, Penalties, Search
from nsdt.fitting.ramp.teacher import MIN_ROWS, TeacherFit, fit_teacher
from nsdt.fitting.refit import with_rounded_weights
from nsdt.fitting.sample import Array, Fit, Sample, without_outliers
from nsdt.rules.conditions import Condition
from nsdt.rules.rule import PerOutput, Rule
from nsdt.table.columns import Column
from nsdt.table.rows import Rows

MAX_ROWS = 200_000
MAX_COLUMNS = 256  # a wider table is screened for the columns most associated with y
# A teacher's predictions hold less noise than labels, so fewer rows find the same rules.
MAX_TAUGHT_ROWS, MAX_LABELLED_ROWS, MAX_SPARSE_ROWS = 12_000, 60_000, 8_000

# Costs are in deviance. A teacher's predictions hold little noise, so these costs limit the
# model's size and need not guard against overfitting. They were chosen on validation rows.
CLASS_COST, AMOUNT_COST = 1.5, 0.6
MIN_SHARE_OF_GAIN = 7e-5  # that a condition must add, of all that the teacher explains
ADDITIVE_DISCOUNT = 0.85  # for a wholly additive teacher, which keeps the least noise
LEVEL_SHARE = 0.003  # of a condition's cost, for each level of a set's column
LABELLED_COST = 5.0  # without a teacher
SPARSE_COST = 8.0  # plus 2·log(columns): about the most that the best condition gains on noise
# Past BASE_RULES, costs fall as `max_rules` grows, while there are ROWS_PER_RULE rows for each:
# many weak rules predict better than a few strong ones.
BASE_RULES, ROWS_PER_RULE, MAX_CAPACITY = 64, 32, 8
LIGHT_L2_SHARE = 0.1  # of `l2`, for a teacher's rules and sparse ones, which fit little noise
TEACHER_SHARE = 0.6  # of the final weights' targets; the labels undo the teacher's shrinkage

# A sparse fit follows the labels. It replaces the teacher if it is about as good.
MAX_SPARSE_RULES, MAX_RULES_WITHOUT_SIGNAL = 10, 5
N_TRIAL_ROUNDS = 6
FAR_BEHIND, AS_GOOD = 0.1, 0.02  # shares of the teacher's gain: after the trial, and at the end
N_ZOOMS = 3
SLIGHT_L2 = 0.01  # with more, a rule that separates the classes would keep much deviance
# In standard errors. They are high, as early stopping chose the teacher on the same rows.
MIN_SIGNAL, MIN_ADDED_SIGNAL = 4.0, 2.0
CLEAR_SIGNAL = 0.3  # a share of the held-out deviance, for tables too small to reach MIN_SIGNAL


class RampFit(NamedTuple):
    intercept: PerOutput
    rules: list[Rule]
    has_teacher: bool


class Fitter:
    """Reads the rows once, and fits rules to their labels or to a teacher's predictions."""

    def __init__(
        self,
        rows: Rows,
        columns: Sequence[Column],
        constraints: Constraints,
        l2: float,
        seed: int,
        on_step: Callable[[], Any] = lambda: None,
    ) -> None:
        self.constraints, self.l2, self.seed, self.on_step = constraints, l2, seed, on_step
        self.rng, objective = np.random.default_rng(seed), rows.objective
        self.light_l2 = LIGHT_L2_SHARE * l2
        repeats = rows.repeats
        self.positions = np.arange(len(rows)).repeat(repeats)  # of the sample's rows in `rows`
        y, weight = rows.y[self.positions], (rows.weight / repeats)[self.positions]
        weight = _truncated(weight / weight.max(), objective.strata(y))
        y, self.scale = objective.standardize(without_outliers(y, objective), weight)
        labels = Sample.of({}, y, weight, objective)
        if len(labels) > MAX_ROWS:
            drawn, factors = labels.draw(MAX_ROWS, self.rng)
            labels = Sample.of({}, y[drawn], weight[drawn] * factors, objective)
            self.positions = self.positions[drawn]

        def read(column: Column) -> Array:
            return column.read(rows.frame[column.name])[self.positions]

        def rank(column: Column) -> tuple[float, bytes, str]:
            """Order columns by their contents, so that neither their order nor names matter."""
            codes = column.encode(read(column))
            merit = _association(column, codes, labels) if len(columns) > MAX_COLUMNS else 0
            return -merit, hashlib.sha256(codes.tobytes()).digest(), column.name

        self.columns = sorted(columns, key=rank)[:MAX_COLUMNS]
        self.labels = replace(labels, values={c.name: read(c) for c in self.columns})
        # A few cells of counts cannot show their own noise, so it is at most a Poisson variable's.
        self.max_noise = math.inf
        is_cells = len(labels) < MIN_ROWS and rows.exposure is not None
        if (
            is_cells
            and objective.name == "poisson"
            and np.allclose(rows.amounts, rows.amounts.round())
        ):
            self.max_noise = float(labels.weight.sum() / rows.amounts.sum())
        self.n_special = sum(len(c.special) for c in self.columns if c.type == "numeric")
        groups, time = (None if v is None else v[self.positions] for v in (rows.groups, rows.time))
        frame = pd.DataFrame(self.labels.values, copy=False)
        self.rows = Rows(frame, rows.target, labels.y, groups=groups, time=time)

    def from_boosting(self) -> RampFit:
        """Follow the default teacher, unless a few rules fit the labels as well as it does."""
        positions = self.rows.positions(self.rng)
        teacher = fit_teacher(
            self.labels, self.columns, positions, self.constraints, self.seed, self.on_step
        )
        if teacher is None:
            return self._on_labels(self._sparse(MAX_SPARSE_RULES), self.light_l2)
        held_out = self.labels.take(teacher.held_out)
        if not _has_signal(held_out, teacher.held_out_scores, self.rows.units[teacher.held_out]):
            return self._on_labels(self._sparse(MAX_RULES_WITHOUT_SIGNAL), self.light_l2)
        labels = self.labels.over(held_out.remaining_noise(teacher.held_out_scores))
        if (sparse := self._sparse_if_better(labels, teacher)) is not None:
            return self._on_labels(sparse, self.light_l2)
        fit = self._taught(labels.toward(teacher.targets, 1), teacher.additive_share)
        blend = labels.toward(teacher.targets, TEACHER_SHARE)
        return self._finish(fit, blend, self.light_l2, has_teacher=True)

    def from_predictions(self, predictions: Array) -> RampFit:
        """Follow (n_outputs, n_rows) predictions for the given rows, in the target's units."""
        objective = self.labels.objective
        targets = objective.on_scale(predictions[:, self.positions], self.scale)
        noise = self.labels.remaining_noise(objective.link(targets))
        sample = self.labels.over(noise).toward(targets, 1)
        return self._finish(self._taught(sample, 0), sample, self.light_l2, has_teacher=True)

    def from_labels(self) -> RampFit:
        """Fit the labels. If a few rules find no signal in them, the model has no more."""
        search = self._sparse_search(MAX_RULES_WITHOUT_SIGNAL, MAX_LABELLED_ROWS)
        fit = search.run(self.on_step, n_rounds=N_TRIAL_ROUNDS)
        if _has_signal(self.labels, self.labels.scores(fit), self.rows.units):
            cost = LABELLED_COST / self._capacity(self.labels)
            search = self._labelled_search(self.constraints, self.l2, cost, MAX_LABELLED_ROWS)
            fit = self._refined(search, search.run(self.on_step), n_zooms=1)
        return self._on_labels(fit, self.l2)

    def _taught(self, sample: Sample, additive_share: float) -> Fit:
        gain = sample.deviance(sample.scores(sample.constant()))
        cost = AMOUNT_COST if sample.objective.task == "regression" else CLASS_COST
        cost = max(cost, MIN_SHARE_OF_GAIN * gain) / self._capacity(sample) ** 1.5
        cost *= 1 - ADDITIVE_DISCOUNT * additive_share**2
        penalties = Penalties(self.light_l2, cost, LEVEL_SHARE * cost)
        rows = sample.subsample(MAX_TAUGHT_ROWS, self.rng)
        return Search(rows, self.columns, self.constraints, penalties, self.rng).run(self.on_step)

    def _sparse(self, max_rules: int) -> Fit:
        """Fit a few rules to the labels, each of which gains more than noise could."""
        search = self._sparse_search(max_rules, MAX_LABELLED_ROWS)
        return self._refined(search, search.run(self.on_step))

    def _sparse_if_better(self, labels: Sample, teacher: TeacherFit) -> Fit | None:
        """Return a sparse fit if it beats the teacher, which blurs steps and fits some noise."""
        search = self._sparse_search(MAX_SPARSE_RULES, MAX_SPARSE_ROWS)
        fit, held_out = (
            search.run(self.on_step, n_rounds=N_TRIAL_ROUNDS),
            labels.take(teacher.held_out),
        )
        to_beat = held_out.deviance(teacher.held_out_scores)
        gain = held_out.deviance(held_out.scores(held_out.constant())) - to_beat
        is_sparse = len(fit.terms) < MAX_SPARSE_RULES + self.n_special
        if not is_sparse or held_out.deviance(held_out.scores(fit)) > to_beat + FAR_BEHIND * gain:
            return None
        fit = self._refined(search, fit)
        fit = labels.fit(fit.terms, SLIGHT_L2, self.constraints.monotonic, fit.weights)
        scores = held_out.scores(fit)
        if (deviance := held_out.deviance(scores)) < SPARSE_COST:  # nothing is left to explain
            return fit
        # The rules were chosen on these rows, and the teacher's scores were not.
        # As in Akaike's criterion, each parameter hides a deviance of 2.
        columns = [condition.column for term in fit.terms for condition in term]
        n_parameters = sum(3 if c.type == "numeric" else len(c.levels) for c in columns)
        optimism = 2 * n_parameters * len(held_out) / len(labels)
        added = _added_signal(
            held_out, scores, teacher.held_out_scores, self.rows.units[teacher.held_out]
        )
        is_as_good = deviance + optimism <= to_beat + AS_GOOD * gain
        return fit if is_as_good and added < MIN_ADDED_SIGNAL else None

    def _sparse_search(self, max_rules: int, max_rows: int) -> Search:
        max_rules = min(self.constraints.max_rules, max_rules + self.n_special)
        constraints = replace(self.constraints, max_rules=max_rules)
        cost = SPARSE_COST + 2 * math.log(len(self.columns))
        return self._labelled_search(constraints, self.light_l2, cost, max_rows)

    def _labelled_search(
        self, constraints: Constraints, l2: float, cost: float, max_rows: int
    ) -> Search:
        # The rows of one customer, or copies of one row, hold less evidence than as many others.
        repetition = max(self.labels.noise(units=self.rows.units) / self.labels.noise(), 1)
        # With more than two classes a rule has further weights, and each can fit some noise.
        n_further = max(self.labels.objective.n_outputs - 2, 0)
        penalties = Penalties(l2, (cost + 2 * n_further) * repetition, (1 + n_further) * repetition)
        rows = self.labels.subsample(max_rows, self.rng)
        rows = rows.over(min(rows.noise(), self.max_noise))
        return Search(rows, self.columns, constraints, penalties, self.rng)

    def _refined(self, search: Search, fit: Fit, n_zooms: int = N_ZOOMS) -> Fit:
        """Search on with finer knots, and with a better estimate of an amount's noise."""
        rows = search.sample
        for _ in range(n_zooms if fit.terms else 0):
            noise = rows.noise() * rows.remaining_noise(rows.scores(fit), 3 * len(fit.terms))
            search.sample = rows.over(min(noise, 1))
            search.zoom(fit)
            fit = search.run(self.on_step, fit, N_TRIAL_ROUNDS)
        return fit

    def _capacity(self, sample: Sample) -> float:
        n_rows = min(len(sample), float(sample.weight.sum()))
        n_rules = min(self.constraints.max_rules, n_rows / ROWS_PER_RULE)
        return min(max(n_rules / BASE_RULES, 1), MAX_CAPACITY)

    def _on_labels(self, fit: Fit, l2: float) -> RampFit:
        noise = self.labels.remaining_noise(self.labels.scores(fit))
        return self._finish(fit, self.labels.over(noise), l2, has_teacher=False)

    def _finish(self, fit: Fit, sample: Sample, l2: float, *, has_teacher: bool) -> RampFit:
        """Fit the weights on all the rows, and round them as they print."""
        fit = sample.fit(fit.terms, l2, self.constraints.monotonic, fit.weights, tolerance=0.001)
        some = sample.take(slice(None, None, 1 + len(sample) // 10_000))
        means = np.average(some.outputs([(), *fit.terms]), axis=1, weights=some.weight)
        unweighted = [Rule(0.0, tuple(sorted(term, key=_reading_order))) for term in fit.terms]
        rounded = with_rounded_weights(unweighted, fit.weights, means, self.scale, sample.spread)
        return RampFit(*rounded, has_teacher)


def peak_bytes(rows: Rows, max_rules: int, fits_labels: bool) -> int:
    """Estimate the memory that a fit needs beyond the table itself."""
    n_rows, n_outputs = min(len(rows), MAX_ROWS), rows.objective.n_outputs
    n_search_rows = min(n_rows, MAX_LABELLED_ROWS if fits_labels else MAX_TAUGHT_ROWS)
    n_columns, n_rules = min(rows.frame.shape[1], MAX_COLUMNS), min(max_rules, n_rows)
    n_options = 6 * n_rules + n_columns + 200
    stages = (
        24 * n_rows * n_columns + 100 * n_rows * n_outputs,  # the teacher
        n_options * (8 * n_search_rows + 64 * n_outputs * n_rules),  # the search
        8 * n_rows * n_rules,  # the final weights
    )
    return 8 * n_rows * n_columns + 24 * len(rows) * n_outputs + max(stages)


def _reading_order(condition: Condition) -> tuple[str, str]:
    return condition.column.name, condition.operator


def _has_signal(labels: Sample, scores: Array, units: Array) -> bool:
    """Say whether the scores predict the labels clearly better than a constant."""
    constant = labels.scores(labels.constant())
    if labels.deviance(scores) < (1 - CLEAR_SIGNAL) * labels.deviance(constant):
        return True
    return _added_signal(labels, constant, scores, units) > MIN_SIGNAL


def _added_signal(labels: Sample, scores: Array, other_scores: Array, units: Array) -> float:
    """Return the score test's z for a step from `scores` toward the others.

    Only rows of different `units` are independent.
    """
    gradient, hessian = labels.derivatives(scores)
    step = other_scores - scores
    step -= (hessian * step).sum(axis=1, keepdims=True) / hessian.sum(axis=1, keepdims=True)
    per_unit = np.bincount(units, -(gradient * step).sum(axis=0))
    return float(per_unit.sum() / (np.sqrt((per_unit**2).sum()) + 1e-30))


def _truncated(weight: Array, classes: Array) -> Array:
    """Cap each weight at √n times the mean in its class of n rows. Each class keeps its total.

    Otherwise one heavy row would stand for most of the table, and leave evidence for no rule.

    >>> _truncated(np.array([97.0, 1, 1, 1]), np.zeros(4, int)).round(1).tolist()
    [94.3, 1.9, 1.9, 1.9]
    """
    counts, totals = np.bincount(classes), np.bincount(classes, weight)
    capped = np.minimum(weight, (totals / np.sqrt(counts.clip(1)))[classes])
    return np.asarray(capped * (totals[classes] / np.bincount(classes, capped)[classes]))


def _association(column: Column, codes: Array, labels: Sample) -> float:
    """Return a standardized chi-squared statistic of the column's bins against the target."""
    if column.type == "numeric":
        if column.special:  # each of these has a rule
            return np.inf
        step = -(-column.n_bins // 6)  # wider bins find a weak trend more surely
        codes = np.where(codes < column.n_bins, codes // step, 6)
    derivatives = labels.derivatives(labels.scores(labels.constant()))
    sums, sizes = (np.array([np.bincount(codes, v) for v in x]) for x in derivatives)
    n_free = len(sums) * (np.count_nonzero(sizes[0]) - 1)
    return float((sums**2 / (sizes + 1e-30)).sum() - n_free) / n_free**0.5 if n_free else -np.inf
