"""Choosing among candidate rules by forward and backward steps on a quadratic loss."""

import numpy as np

from nsdt.models.ramp.sample import Array

MOST_ALIKE = 0.85  # the correlation past which two rules are copies or mirrors of one
SAME = 0.999  # the same without the ridge, which makes even exact copies look unlike


class Stepwise:
    """Least squares by the sweep operator, which adds or drops one term in O(terms²).

    Term 0 is the intercept. A term's worth is the deviance that it saves, less its cost.
    """

    def __init__(
        self, gram: Array, ridge: Array, target: Array, costs: Array, signs: Array, n_in: int
    ) -> None:
        self.matrix = np.column_stack([gram + np.diag(ridge), target]).astype(np.float64)
        self.costs, self.signs = costs, signs
        self.is_in = np.zeros(len(costs), dtype=bool)
        for term in range(n_in):
            self._toggle(term)
            if term == 0:  # with the intercept swept out, the matrix holds covariances
                ridged = self.matrix[:, :-1]
                self.alike = _exceeds(ridged, MOST_ALIKE) | _exceeds(ridged - np.diag(ridge), SAME)
                self.alike[0] = self.alike[:, 0] = False

    @property
    def weights(self) -> Array:
        return self.matrix[self.is_in, -1]

    def add(self, most: int) -> None:
        for _ in range(most):
            allowed = ~self.alike[:, self.is_in].any(1) & (self.matrix[:, -1] * self.signs >= 0)
            worth = np.where(allowed & ~self.is_in, self._worth(), -np.inf)
            if worth.max() <= 0:
                return
            self._toggle(int(worth.argmax()))

    def drop(self, n_kept: int) -> None:
        """Drop terms of the wrong sign or of no worth, then the least worthy down to `n_kept`."""
        while self.is_in.sum() > 1:
            worth = np.where(self.matrix[:, -1] * self.signs < 0, -np.inf, self._worth())
            worth[~self.is_in] = worth[0] = np.inf
            if worth.min() > 0 and self.is_in.sum() - 1 <= n_kept:
                return
            self._toggle(int(worth.argmin()))

    def swap(self, least: float) -> None:
        """Exchange a term for one outside, the best pair first, while that gains over `least`."""
        while 1 < self.is_in.sum() < len(self.is_in):
            inside, outside = np.flatnonzero(self.is_in)[1:], np.flatnonzero(~self.is_in)
            diagonal, last = self.matrix.diagonal(), self.matrix[:, -1]
            coupling = self.matrix[np.ix_(outside, inside)]
            # The entries that each outside term would have, with each inside term dropped.
            residual = last[outside, None] - coupling * last[inside] / diagonal[inside]
            spread = diagonal[outside, None] + coupling**2 / diagonal[inside]
            gains = residual**2 / spread - self.costs[outside, None] - self._worth()[inside]
            gains[residual * self.signs[outside, None] < 0] = 0
            alike = self.alike[np.ix_(outside, inside)]
            gains[alike.sum(1, keepdims=True) > alike] = 0  # like a term that would stay
            new, old = np.unravel_index(gains.argmax(), gains.shape)
            if gains[new, old] <= least:
                return
            self._toggle(inside[old])
            self._toggle(outside[new])

    def _worth(self) -> Array:
        return self.matrix[:, -1] ** 2 / np.abs(self.matrix.diagonal()) - self.costs

    def _toggle(self, term: int) -> None:
        matrix = self.matrix
        pivot, row, column = matrix[term, term], matrix[term].copy(), matrix[:, term].copy()
        matrix -= np.outer(column, row / pivot)
        matrix[term], matrix[:, term], matrix[term, term] = row / pivot, -column / pivot, 1 / pivot
        self.is_in[term] = ~self.is_in[term]


def _exceeds(covariances: Array, correlation: float) -> Array:
    spread = np.sqrt(np.abs(covariances.diagonal()))
    return np.abs(covariances) > correlation * np.outer(spread, spread)
