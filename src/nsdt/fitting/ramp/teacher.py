"""The default teacher, whose smooth predictions the rules follow in place of the noisy labels.

It blends scikit-learn's histogram boosting with an additive model. Boosted trees fit much noise
where the signal is weak or a column has many levels. The additive model pools the evidence of
neighbouring bins and shrinks each level, so it often predicts better there.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.isotonic import isotonic_regression

from nsdt.fitting.ramp.search import Constraints
from nsdt.fitting.sample import Array, Sample
from nsdt.table.columns import Column

N_FOLDS = 5
LARGE_ROWS, N_LARGE_FOLDS = 2_500, 3  # for classes on larger tables, more folds only added time
MIN_ROWS = 50
ROWS_FOR_ONE_FOLD = 100_000  # a smaller table gets more folds, so that together they see as many
MAX_HELD_OUT_ROWS = 10_000  # in a fold
ADDITIVE_SHARES = np.linspace(0, 1, 21).tolist()

N_BINS = 128
MAX_LEAVES = 31
LEARNING_RATE = 0.15
MAX_TREES = 300
PATIENCE = 8

N_SWEEPS = 6
MAX_STEP = 1.5  # of an effect in one sweep; a Newton step overshoots on a rare class
FIRST_STRENGTH = 10.0
# A prior on a penalty's strength, for a column that gives little evidence of its own.
PRIOR_STRENGTH = 30.0
PRIOR_DEGREES_OF_FREEDOM = 0.5
# The penalty on a curve over the column's bins, for its mean square of each of these.
SIZE_PENALTY, SLOPE_PENALTY, BEND_PENALTY = 0.1, 0.25, 0.01


class TeacherFit(NamedTuple):
    targets: Array  # (n_outputs, n_rows): the predictions for every row
    held_out: Array  # the rows that a fold's models did not train on
    held_out_scores: Array  # (n_outputs, len(held_out)), each from those models
    additive_share: float


def fit_teacher(
    sample: Sample,
    columns: Sequence[Column],
    positions: Array,  # in [0, 1], from `Rows.positions`
    constraints: Constraints,
    seed: int,
    on_fold: Callable[[], Any],
) -> TeacherFit | None:
    """Blend boosted and additive models in the shares that predict held-out rows best.

    Each fold holds out another part of the rows. Return None if the rows are too few for that.
    """
    folds = _held_out_masks(sample, positions)
    if len(sample) < MIN_ROWS or not all(_can_hold_out(sample, mask) for mask in folds):
        return None
    boosted = BoostedModel(sample, columns, constraints)
    additive = AdditiveModel(sample, columns, constraints.monotonic)
    total, by_fold = np.zeros((2, *sample.targets.shape)), []  # the boosted, then the additive
    for fold, is_held_out in enumerate(folds):
        pair = np.array([boosted.scores(~is_held_out, seed + fold), additive.scores(~is_held_out)])
        total += pair
        by_fold.append(pair[..., is_held_out])
        on_fold()
    held_out = np.concatenate([np.flatnonzero(mask) for mask in folds])
    labels, held_out_pair = sample.take(held_out), np.concatenate(by_fold, axis=2)
    share = min(ADDITIVE_SHARES, key=lambda share: labels.loss(_blend(held_out_pair, share)))
    targets = sample.objective.inverse_link(_blend(total, share) / len(folds))
    return TeacherFit(targets, held_out, _blend(held_out_pair, share), share)


def _blend(pair: Array, additive_share: float) -> Array:
    return (1 - additive_share) * pair[0] + additive_share * pair[1]


def _held_out_masks(sample: Sample, positions: Array) -> list[Array]:
    n_rows = len(sample)
    most = (
        N_FOLDS if n_rows < LARGE_ROWS or sample.objective.task == "regression" else N_LARGE_FOLDS
    )
    n_folds = int(np.clip(round(ROWS_FOR_ONE_FOLD / n_rows), 1, most))
    share = min(1 / N_FOLDS, MAX_HELD_OUT_ROWS / n_rows)
    return [(k * share <= positions) & (positions < (k + 1) * share) for k in range(n_folds)]


def _can_hold_out(sample: Sample, is_held_out: Array) -> bool:
    """Say whether the other rows can train a model, and these rows can judge it."""
    y, strata = sample.y, sample.objective.strata(sample.y)
    return bool(
        is_held_out.any()
        and np.ptp(y[~is_held_out]) > 0
        and np.isin(strata[is_held_out], strata[~is_held_out]).all()
        and (sample.objective.link_name != "log" or y[is_held_out].any())  # a count above 0
    )


class BoostedModel:
    """Histogram boosting, stopped early."""

    def __init__(self, sample: Sample, columns: Sequence[Column], constraints: Constraints) -> None:
        self.sample = sample
        self.X, column_settings = _features(sample, columns, constraints)
        self.settings = column_settings | {
            "learning_rate": LEARNING_RATE,
            "max_iter": MAX_TREES,
            "max_leaf_nodes": MAX_LEAVES,
            "min_samples_leaf": int(np.clip(len(sample) // 60, 2, 20)),
            "l2_regularization": 1.0,
            "max_features": 0.5 if self.X.shape[1] > 4 else 1.0,
            "early_stopping": True,
            "n_iter_no_change": PATIENCE,
            "tol": 1e-4 * sample.spread**2,
        }

    def scores(self, is_training: Array, seed: int) -> Array:
        """Fit on the training rows until the others stop gaining. Return every row's scores."""
        X, y, objective, stops = self.X, self.sample.y, self.sample.objective, ~is_training
        weights = {}
        if np.ptp(self.sample.weight):  # scikit-learn is quicker without weights
            weight = self.sample.weight / self.sample.weight.mean()
            weights = {"sample_weight": weight[is_training], "sample_weight_val": weight[stops]}
        make_model = HistGradientBoostingClassifier
        if objective.task == "regression":
            make_model = partial(HistGradientBoostingRegressor, objective.name)
        model = make_model(random_state=seed, **self.settings)
        model.fit(
            _filled(X[is_training]), y[is_training], X_val=X[stops], y_val=y[stops], **weights
        )
        if objective.task == "regression":
            predictions = model.predict(X)
        else:
            predictions = np.zeros((len(X), max(objective.n_outputs, 2)))
            predictions[:, model.classes_] = model.predict_proba(X)
        return objective.link(objective.targets_from(predictions))


def _features(
    sample: Sample, columns: Sequence[Column], constraints: Constraints
) -> tuple[Array, dict[str, Any]]:
    """Return the boosted models' matrix, and their settings that refer to its columns.

    Numbers are given as bins, which each model would otherwise find again, and slowly with weights.
    """
    features: list[Array] = []
    sources: list[Column | None] = []
    for column in columns:
        values = sample.values[column.name]
        if column.type == "categorical":
            features.append(values)
            sources.append(column)
            continue
        is_amount = ~np.isnan(values) & ~np.isin(values, column.special)
        features += [np.where(is_amount, _bins(values, values[is_amount]), np.nan)]
        features += [values == code for code in column.special]
        sources += [column, *[None] * len(column.special)]
    names = [column and column.name for column in sources]
    settings: dict[str, Any] = {
        # A split of two levels is the same as a number, and quicker to find.
        "categorical_features": [
            bool(c and c.type == "categorical" and c.n_codes > 4) for c in sources
        ]
    }
    if constraints.monotonic:
        settings["monotonic_cst"] = [constraints.monotonic.get(name or "", 0) for name in names]
    if constraints.no_interaction:  # the features that no group lists form one more group
        settings["interaction_cst"] = [
            [i] for i, n in enumerate(names) if n in constraints.no_interaction
        ]
    # A tree predicts a row at a time, which is quicker when its cells lie side by side.
    return np.ascontiguousarray(np.array(features, np.float32).T, dtype=np.float64), settings


def _filled(X: Array) -> Array:
    """Set the columns that have no known value to 0, in place. scikit-learn cannot bin them."""
    X[:, np.isnan(X).all(axis=0)] = 0
    return X


def _bins(values: Array, known: Array) -> Array:
    ordered = np.sort(known)
    edges = np.unique(ordered)
    if len(edges) > N_BINS:
        edges = np.unique(ordered[np.arange(1, N_BINS) * len(ordered) // N_BINS])
    return edges.searchsorted(values)


class AdditiveModel:
    """A generalized additive model on the columns' bins and levels, fitted by backfitting."""

    def __init__(
        self, sample: Sample, columns: Sequence[Column], monotonic: Mapping[str, int]
    ) -> None:
        self.sample, self.columns, self.monotonic = sample, columns, monotonic
        self.codes = [column.encode(sample.values[column.name]) for column in columns]

    def scores(self, is_training: Array) -> Array:
        """Fit on the training rows, and return (n_outputs, n_rows) scores for every row."""
        objective, targets = self.sample.objective, self.sample.targets
        weight = self.sample.weight * is_training
        scores = np.empty_like(targets)
        scores[:] = objective.constant(targets, weight)[:, None]
        effects = [
            _Effect(column, len(targets), self.monotonic.get(column.name, 0), self.sample.spread)
            for column in self.columns
        ]
        training, noise = replace(self.sample, values={}).take(is_training), 1.0
        for _ in range(N_SWEEPS):
            for effect, codes in zip(effects, self.codes, strict=True):
                # With one Hessian for a whole sweep, correlated columns would diverge.
                gradient, hessian = objective.gradient_and_hessian(scores, targets, weight / noise)
                scores += effect.step(codes.astype(np.intp), gradient, hessian)
            n_parameters = sum(effect.degrees_of_freedom for effect in effects)
            noise = training.remaining_noise(scores[:, is_training], n_parameters)
        return scores


class _Effect:
    """One column's score for each code. Its bins lie on a curve; any other code stands alone."""

    def __init__(self, column: Column, n_outputs: int, direction: int, spread: float) -> None:
        self.n_bins = column.n_bins if column.type == "numeric" else 0
        self.values = np.zeros((n_outputs, column.n_codes))
        self.roughness = _roughness(self.n_bins)
        self.direction, self.strength = direction, FIRST_STRENGTH / spread**2
        self.degrees_of_freedom = 0.0
        self.prior_size = PRIOR_DEGREES_OF_FREEDOM / PRIOR_STRENGTH * spread**2

    def step(self, codes: Array, gradient: Array, hessian: Array) -> Array:
        """Take a penalized Newton step, and return the change of each row's scores."""
        gradients, hessians = (
            np.array([np.bincount(codes, output, self.values.shape[1]) for output in per_row])
            for per_row in (gradient, hessian)
        )  # (n_outputs, n_codes)
        bins, old = slice(self.n_bins), self.values
        penalty = self.strength * self.roughness
        inverse = np.linalg.inv(hessians[:, bins, None] * np.eye(self.n_bins) + penalty)

        def solve(sums: Array) -> Array:
            solution = sums / (hessians + self.strength)
            solution[:, bins] = (inverse @ sums[:, bins, None])[..., 0]
            return solution

        new = old + (solve(hessians * old - gradients) - old).clip(-MAX_STEP, MAX_STEP)
        if self.direction:  # only a model of one output has constraints
            new[0, bins] = isotonic_regression(
                new[0, bins], sample_weight=hessians[0, bins] + 1e-9, increasing=self.direction > 0
            )
        self.values = new

        # The Fellner–Schall update: an effect that stands out from its noise is penalized less.
        # The mean of the effect belongs to the intercept, so it is left out of both sums.
        shares = hessians / hessians.sum(axis=1, keepdims=True)
        leverages = hessians / (hessians + self.strength)
        leverages[:, bins] = hessians[:, bins] * inverse.diagonal(axis1=1, axis2=2)
        self.degrees_of_freedom = max(leverages.sum() - (shares * solve(hessians)).sum(), 0)
        curve, others = np.split(new - (shares * new).sum(axis=1, keepdims=True), [self.n_bins], 1)
        size = (curve @ self.roughness * curve).sum() + (others**2).sum()
        self.strength = (self.degrees_of_freedom + PRIOR_DEGREES_OF_FREEDOM) / (
            size + self.prior_size
        )
        return (new - old).astype(gradient.dtype).take(codes, axis=1)


def _roughness(n_bins: int) -> Array:
    """Return the matrix of a curve's penalty. It means the same for any number of bins."""
    matrix = np.zeros((n_bins, n_bins))
    # Normal scores, over a range of about 1, set the outer bins further apart than quantiles
    # would. So a curve is freer to bend in its tails.
    derivative, places = np.eye(n_bins), ndtri((np.arange(n_bins) + 0.5) / max(n_bins, 1)) / 3.5
    for factor in (SIZE_PENALTY, SLOPE_PENALTY, BEND_PENALTY):
        matrix += factor * derivative.T @ derivative / max(n_bins, 1)
        derivative = np.diff(derivative, axis=0) / np.diff(places)[:, None]
        places = (places[1:] + places[:-1]) / 2
    return matrix
