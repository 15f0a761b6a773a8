"""Forward and backward stepwise selection of rules on a quadratic loss."""

import numpy as np
from scipy.linalg.blas import dger

from nsdt.models.ramp.sample import Array

# Two terms that correlate more than this, in either direction, are never selected together.
MAX_CORRELATION = 0.85
# The ridge lowers the correlation even of exact copies, so those are found without it.
MAX_UNPENALIZED_CORRELATION = 0.999
MAX_SWAPS = 200


class Stepwise:
    """Ridge regressions by the sweep operator, which adds or drops one term in O(n_terms²).

    There is one regression per output, and all select the same terms. The first `n_selected` terms
    start in the model, and the first `n_fixed` never leave it; term 0 is the intercept. A term's
    net gain is the deviance that it saves over all outputs, less its cost. `signs` holds the sign
    that each term's weight must have, or 0 if it is free.
    """

    def __init__(
        self,
        grams: Array,  # (n_outputs, n_terms, n_terms)
        ridge: Array,  # (n_outputs, n_terms)
        target: Array,  # (n_outputs, n_terms)
        costs: Array,
        signs: Array,
        n_selected: int,
        n_fixed: int = 1,
    ) -> None:
        self.costs, self.signs, self.n_fixed = costs, signs, n_fixed
        terms = np.arange(len(costs))
        self.is_selected = terms < n_selected

        gram = grams.sum(axis=0)
        covariances = gram - np.outer(gram[0], gram[0] / gram[0, 0])
        self.collinear = _correlated(covariances, MAX_UNPENALIZED_CORRELATION)
        self.collinear |= _correlated(covariances + np.diag(ridge.sum(axis=0)), MAX_CORRELATION)
        self.collinear[0] = self.collinear[:, 0] = False

        # (n_outputs, n_terms, n_terms + 1). After sweeping, the last column holds the weight of a
        # selected term, and the covariance of any other with the residuals.
        matrix = self.matrix = np.concatenate([grams, target[..., None]], axis=2, dtype=np.float64)
        # The factor outweighs the rounding of sums in float32, which could make a pivot negative.
        matrix[:, terms, terms] = matrix[:, terms, terms] * (1 + 1e-5) + ridge
        inside, outside = slice(n_selected), slice(n_selected, None)
        inverse = np.linalg.inv(matrix[:, inside, inside])
        solved = inverse @ matrix[:, inside, outside]
        matrix[:, outside, outside] -= matrix[:, outside, inside] @ solved
        matrix[:, inside, inside], matrix[:, inside, outside] = inverse, solved
        matrix[:, outside, inside] = -solved[..., :-1].transpose(0, 2, 1)

    @property
    def weights(self) -> Array:
        """The (n_selected, n_outputs) least-squares weights."""
        return self.matrix[:, self.is_selected, -1].T

    def add(self, max_added: int) -> None:
        """Add the best term, again and again, while its net gain is positive."""
        for _ in range(max_added):
            is_collinear = self.collinear[self.is_selected].any(axis=0)
            is_allowed = ~self._has_wrong_sign() & ~is_collinear & ~self.is_selected
            gains = np.where(is_allowed, self._net_gains(), -np.inf)
            if gains.max() <= 0:
                return
            self._sweep(int(gains.argmax()))

    def drop(self, max_kept: int) -> None:
        """Drop terms with the wrong sign or no net gain, then the weakest down to `max_kept`."""
        while self.is_selected.sum() > self.n_fixed:
            gains = np.where(self._has_wrong_sign(), -np.inf, self._net_gains())
            gains[~self.is_selected] = gains[: self.n_fixed] = np.inf
            if gains.min() > 0 and self.is_selected.sum() - 1 <= max_kept:
                return
            self._sweep(int(gains.argmin()))

    def swap(self, min_gain: float) -> None:
        """Exchange a selected term for another, best pair first, while that gains `min_gain`."""
        for _ in range(MAX_SWAPS):
            inside = np.flatnonzero(self.is_selected)[self.n_fixed :]
            outside = np.flatnonzero(~self.is_selected)
            if not len(inside) or not len(outside):
                return
            diagonal, last = self.matrix.diagonal(axis1=1, axis2=2), self.matrix[..., -1]
            coupling = self.matrix.take(outside, axis=1).take(inside, axis=2)

            # (n_outputs, n_outside, n_inside): an outside term's entries without an inside one.
            ratio = coupling / diagonal[:, None, inside]
            covariance = last[:, outside, None] - ratio * last[:, None, inside]
            variance = diagonal[:, outside, None] + ratio * coupling
            gains = (covariance**2 / variance).sum(axis=0)
            gains -= self.costs[outside, None] + self._net_gains()[inside]
            if self.signs.any():
                gains[covariance[0] * self.signs[outside, None] < 0] = 0
            collinear = self.collinear[outside][:, inside]
            gains[collinear.sum(axis=1, keepdims=True) > collinear] = 0

            new, old = np.unravel_index(gains.argmax(), gains.shape)
            if not gains[new, old] > min_gain:
                return
            self._sweep(int(inside[old]))
            self._sweep(int(outside[new]))

    def _has_wrong_sign(self) -> Array:
        return self.matrix[0, :, -1] * self.signs < 0  # only a model of one output has signs

    def _net_gains(self) -> Array:
        diagonal = np.abs(self.matrix.diagonal(axis1=1, axis2=2))
        return (self.matrix[..., -1] ** 2 / diagonal).sum(axis=0) - self.costs

    def _sweep(self, term: int) -> None:
        """Add the term to the model, or remove it if it is there."""
        for matrix in self.matrix:
            pivot = matrix[term, term]
            row, column = matrix[term] / pivot, matrix[:, term].copy()
            dger(-1.0, row, column, a=matrix.T, overwrite_a=True)  # subtracts their outer product
            matrix[term], matrix[:, term] = row, -column / pivot
            matrix[term, term] = 1 / pivot
        self.is_selected[term] = ~self.is_selected[term]


def _correlated(covariances: Array, threshold: float) -> Array:
    deviations = np.sqrt(np.abs(covariances.diagonal()))
    return np.abs(covariances) > threshold * np.outer(deviations, deviations)
