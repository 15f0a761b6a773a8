"""Forward and backward stepwise selection of rules on a quadratic loss."""

import numpy as np

from nsdt.models.ramp.binned import Array

# Two terms that correlate more than this, in either direction, are never selected together.
MAX_CORRELATION = 0.85
# The ridge lowers the correlation even of exact copies, so those are found without it.
MAX_UNPENALIZED_CORRELATION = 0.999


class Stepwise:
    """Ridge regression by the sweep operator, which adds or drops one term in O(n_terms²).

    Term 0 is the intercept, and the first `n_selected` terms start in the model. A term's net gain
    is the deviance that it saves, less its cost. `signs` holds the sign that each term's weight
    must have, or 0 if it is free.
    """

    def __init__(
        self, gram: Array, ridge: Array, target: Array, costs: Array, signs: Array, n_selected: int
    ) -> None:
        # (n_terms, n_terms + 1). After sweeping, the last column holds the weight of a selected
        # term, and the covariance of any other with the residuals.
        self.matrix = np.column_stack([gram + np.diag(ridge), target]).astype(np.float64)
        self.costs, self.signs = costs, signs
        self.is_selected = np.zeros(len(costs), dtype=bool)

        self._sweep(0)
        covariances = self.matrix[:, :-1]  # with the intercept swept out
        self.collinear = _correlated(covariances, MAX_CORRELATION)
        self.collinear |= _correlated(covariances - np.diag(ridge), MAX_UNPENALIZED_CORRELATION)
        self.collinear[0] = self.collinear[:, 0] = False
        for term in range(1, n_selected):
            self._sweep(term)

    @property
    def weights(self) -> Array:
        return self.matrix[self.is_selected, -1]

    def add(self, max_added: int) -> None:
        """Add the best term, again and again, while its net gain is positive."""
        for _ in range(max_added):
            has_right_sign = self.matrix[:, -1] * self.signs >= 0
            is_collinear = self.collinear[:, self.is_selected].any(axis=1)
            is_allowed = has_right_sign & ~is_collinear & ~self.is_selected
            gains = np.where(is_allowed, self._net_gains(), -np.inf)
            if gains.max() <= 0:
                return
            self._sweep(int(gains.argmax()))

    def drop(self, max_kept: int) -> None:
        """Drop terms with the wrong sign or no net gain, then the weakest down to `max_kept`."""
        while self.is_selected.sum() > 1:
            gains = np.where(self.matrix[:, -1] * self.signs < 0, -np.inf, self._net_gains())
            gains[~self.is_selected] = gains[0] = np.inf
            if gains.min() > 0 and self.is_selected.sum() - 1 <= max_kept:
                return
            self._sweep(int(gains.argmin()))

    def swap(self, min_gain: float) -> None:
        """Exchange a selected term for another, best pair first, while that gains `min_gain`."""
        while 1 < self.is_selected.sum() < len(self.is_selected):
            inside = np.flatnonzero(self.is_selected)[1:]
            outside = np.flatnonzero(~self.is_selected)
            diagonal, last = self.matrix.diagonal(), self.matrix[:, -1]
            coupling = self.matrix[np.ix_(outside, inside)]

            # (n_outside, n_inside): each outside term's entries if each inside term were dropped.
            covariance = last[outside, None] - coupling * last[inside] / diagonal[inside]
            variance = diagonal[outside, None] + coupling**2 / diagonal[inside]
            gains = covariance**2 / variance - self.costs[outside, None] - self._net_gains()[inside]
            gains[covariance * self.signs[outside, None] < 0] = 0
            collinear = self.collinear[np.ix_(outside, inside)]
            n_collinear_left = collinear.sum(axis=1, keepdims=True) - collinear
            gains[n_collinear_left > 0] = 0

            new, old = np.unravel_index(gains.argmax(), gains.shape)
            if gains[new, old] <= min_gain:
                return
            self._sweep(inside[old])
            self._sweep(outside[new])

    def _net_gains(self) -> Array:
        return self.matrix[:, -1] ** 2 / np.abs(self.matrix.diagonal()) - self.costs

    def _sweep(self, term: int) -> None:
        """Add the term to the model, or remove it if it is there."""
        matrix = self.matrix
        pivot, row, column = matrix[term, term], matrix[term].copy(), matrix[:, term].copy()
        matrix -= np.outer(column, row / pivot)
        matrix[term] = row / pivot
        matrix[:, term] = -column / pivot
        matrix[term, term] = 1 / pivot
        self.is_selected[term] = ~self.is_selected[term]


def _correlated(covariances: Array, threshold: float) -> Array:
    deviations = np.sqrt(np.abs(covariances.diagonal()))
    return np.abs(covariances) > threshold * np.outer(deviations, deviations)
