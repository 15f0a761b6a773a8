"""The default teacher's additive part: a smooth effect for each column, and no interactions.

Boosted trees fit much noise where the signal is weak or a column has many levels. This model pools
the evidence of neighbouring bins and shrinks each level, so it often predicts better there.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.isotonic import isotonic_regression

from nsdt.models.ramp.sample import Array, Sample
from nsdt.table.columns import Column

N_SWEEPS = 6
MAX_STEP = 1.5  # of an effect in one sweep; a Newton step overshoots on a rare class
FIRST_STRENGTH = 10.0
# A prior on a penalty's strength, for a column that gives little evidence of its own.
PRIOR_STRENGTH = 30.0
PRIOR_DEGREES_OF_FREEDOM = 0.5
# The penalty on a curve over the column's quantiles, for its mean square of each of these.
SIZE_PENALTY, SLOPE_PENALTY, BEND_PENALTY = 0.1, 0.25, 0.01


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
            _Effect(column, len(targets), self.monotonic.get(column.name, 0))
            for column in self.columns
        ]
        for _ in range(N_SWEEPS):
            for effect, codes in zip(effects, self.codes, strict=True):
                # With one Hessian for a whole sweep, correlated columns would diverge.
                gradient, hessian = objective.gradient_and_hessian(scores, targets, weight)
                scores += effect.step(codes.astype(np.intp), gradient, hessian)
        return scores


class _Effect:
    """One column's score for each code. Its bins lie on a curve; any other code stands alone."""

    def __init__(self, column: Column, n_outputs: int, direction: int) -> None:
        self.n_bins = column.n_bins if column.type == "numeric" else 0
        self.values = np.zeros((n_outputs, column.n_codes))
        self.roughness = _roughness(self.n_bins)
        self.direction, self.strength = direction, FIRST_STRENGTH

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
        degrees_of_freedom = max(leverages.sum() - (shares * solve(hessians)).sum(), 0)
        curve, others = np.split(new - (shares * new).sum(axis=1, keepdims=True), [self.n_bins], 1)
        size = (curve @ self.roughness * curve).sum() + (others**2).sum()
        self.strength = (degrees_of_freedom + PRIOR_DEGREES_OF_FREEDOM) / (
            size + PRIOR_DEGREES_OF_FREEDOM / PRIOR_STRENGTH
        )
        return (new - old).astype(gradient.dtype).take(codes, axis=1)


def _roughness(n_bins: int) -> Array:
    """Return the matrix of a curve's penalty. It means the same for any number of bins."""
    matrix = np.zeros((n_bins, n_bins))
    for order, factor in enumerate((SIZE_PENALTY, SLOPE_PENALTY, BEND_PENALTY)):
        derivative = np.diff(np.eye(n_bins), order, axis=0) * n_bins**order
        matrix += factor * derivative.T @ derivative / max(n_bins, 1)
    return matrix
