"""Stepwise selection of rules on a quadratic approximation of the loss.

It chooses the segments, level groups and joint rules of ramp rules, and the rules of `simplify`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nsdt.fitting.sample import Array

MIN_GAIN = 0.05  # in deviance


class Options(NamedTuple):
    """What is known of each of the terms that may be selected. Arrays have an entry per term."""

    outputs: Array  # (n_terms, n_rows); overwritten
    costs: Array  # in deviance
    sizes: Array  # what a term takes of the budget
    signs: Array  # that the weights need, or 0
    min_unexplained: float  # the share of a new term's variance that the others must leave
    max_correlation: float  # of two selected terms
    conflicts: Array | None = None  # (n_terms, n_terms): pairs that are never selected together
    # Moves of more than one term in or out: up to two that leave, and up to two that enter.
    exchanges: Sequence[tuple[Sequence[int], Sequence[int]]] = ()
    is_limited: Array | None = None  # the terms of which at most `max_limited` are selected
    max_limited: int = 0
    n_fixed: int = 0  # this many first terms never leave


class _Regression(NamedTuple):
    """The ridge regression on the selected terms. The first axis of each array is the output."""

    inverse: Array  # (n_selected, n_selected), of their Gram matrix
    weights: Array  # (n_selected,)
    cross: Array  # (n_selected, n_terms): their rows of the Gram matrix
    loadings: Array  # (n_selected, n_terms): of every term, regressed on them
    covariance: Array  # (n_terms,): of every term with the residual
    unexplained: Array  # (n_terms,): what they leave of its variance


class Stepwise:
    """Adds, drops, swaps or exchanges terms, allowing for how all the other weights adjust.

    The approximation is the weighted ridge regression of one Newton step from `scores`. Each output
    has its own regression, with an intercept, and all select the same terms.
    """

    def __init__(
        self, options: Options, scores: Array, gradient: Array, hessian: Array, ridge: float
    ) -> None:
        self.options, outputs = options, options.outputs
        self.hessian = hessian.astype(outputs.dtype)  # (n_outputs, n_rows)
        self.totals = hessian.sum(axis=1, keepdims=True, dtype=float)
        working = hessian * scores - gradient
        self.mean_scores = working.sum(axis=1, keepdims=True, dtype=float) / self.totals
        # Centring first keeps the digits of float32.
        self.centres = outputs @ self.hessian.sum(axis=0) / float(self.totals.sum())
        outputs -= self.centres[:, None]
        self.means = self.hessian @ outputs.T / self.totals  # (n_outputs, n_terms)
        working = (working - hessian * self.mean_scores).astype(outputs.dtype)
        self.moments = (working @ outputs.T).astype(float)
        squares = [self.hessian @ np.square(output) for output in outputs]
        self.variance = np.reshape(squares, self.means.T.shape).T - self.totals * self.means**2
        self.variance = self.variance.clip(0) + 1e-9
        self.ridge = ridge + 1e-5 * self.variance  # the second part covers float32's rounding
        self._gram_rows: dict[int, tuple[Array, Array]] = {}

        # (n_exchanges, 2) each, where -1 stands for no term.
        padded = [[[*side, -1, -1][:2] for side in move] for move in options.exchanges]
        self.leaving, self.entering = np.array(padded, int).reshape(-1, 2, 2).transpose(1, 0, 2)
        first, second = self.entering.T
        products = [self.hessian @ (outputs[a] * outputs[b]) for a, b in self.entering]
        self.entering_gram = np.reshape(products, (len(first), len(hessian))).T
        self.entering_gram = self.entering_gram - (
            self.totals * self.means[:, first] * self.means[:, second]
        )

    def select(self, selected: list[int], budget: int) -> list[int]:
        """Shrink the selection to the budget, then improve it while a move lowers the loss."""
        visited, n_terms = set(), len(self.options.sizes)
        sizes = np.append(self.options.sizes, 0)
        exchange_growth = (sizes[self.entering] - sizes[self.leaving]).sum(axis=1)
        while n_terms:
            swaps, exchanges = self.gains(selected)
            gains = np.concatenate([swaps.ravel(), exchanges])
            spare = budget - int(sizes[selected].sum())
            moves = np.flatnonzero(gains > (-np.inf if spare < 0 else MIN_GAIN))
            growth = np.append(sizes - sizes[[*selected, -1], None], exchange_growth)[moves]
            if spare < 0:
                # A move gets no credit for the size that it frees beyond the budget.
                merits = np.where(growth < 0, gains[moves] / np.clip(-growth, 1, -spare), -np.inf)
            else:
                # The gain per added size; a move that adds none counts double.
                merits = np.where(growth <= spare, gains[moves] / np.maximum(growth, 0.5), -np.inf)
                # Rounding errors could make a cycle of moves look like a gain.
                if not (merits > 0).any() or frozenset(selected) in visited:
                    break
                visited.add(frozenset(selected))
            if (move := int(moves[merits.argmax()])) < swaps.size:
                place, new = divmod(move, n_terms + 1)
                leaving, entering = selected[place : place + 1], [new] * (new < n_terms)
            else:
                leaving, entering = map(list, self.options.exchanges[move - swaps.size])
            selected = [term for term in selected if term not in leaving] + entering
        return selected

    def without_similar(self, selected: list[int]) -> list[int]:
        """Return the terms less those that are too similar to an earlier one."""
        kept: list[int] = []
        for term, excluded in zip(selected, self._gram(selected)[1], strict=True):
            if not excluded[kept].any():
                kept.append(term)
        return kept

    def weights(self, selected: list[int]) -> Array:
        """Return the (1 + n_selected, n_outputs) weights of the Newton step, intercept first."""
        weights = self._regress(selected, self._gram(selected)[0]).weights
        means = (self.means + self.centres)[:, selected]
        return np.vstack([self.mean_scores[:, 0] - (weights * means).sum(axis=1), weights.T])

    def gains(self, selected: list[int]) -> tuple[Array, Array]:
        """Return the deviance that each swap and each exchange saves, less the change in costs.

        Swaps have the shape (n_selected + 1, n_terms + 1). Entry (i, j) swaps the i-th selected
        term for term j; the last row removes no term, and the last column adds none. A move that
        is not allowed gains minus infinity.
        """
        options, (cross, excluded) = self.options, self._gram(selected)
        fit = self._regress(selected, cross)
        # A new term's weight is its covariance with the residual over its unexplained variance.
        # Removing a selected term changes both, by the formula for a partitioned inverse.
        pivots = fit.inverse.diagonal(axis1=1, axis2=2)
        covariance, unexplained = np.zeros((2, len(pivots), len(selected) + 1, len(options.costs)))
        np.multiply(fit.loadings, (fit.weights / pivots)[..., None], out=covariance[:, :-1])
        np.divide(fit.loadings**2, pivots[..., None], out=unexplained[:, :-1])
        covariance += fit.covariance[:, None]
        unexplained += fit.unexplained[:, None].clip(0)

        n_excluding = excluded.sum(axis=0)
        allowed = np.vstack([excluded & (n_excluding == 1), np.zeros_like(n_excluding, bool)])
        allowed |= n_excluding == 0
        allowed &= unexplained.sum(axis=0) > options.min_unexplained * self.variance.sum(axis=0)
        allowed[:, selected] = False
        if options.signs.any():  # only a model of one output has signs
            allowed &= covariance[0] * options.signs >= 0
        limited = options.is_limited
        if limited is not None and limited[selected].sum() >= options.max_limited:
            allowed &= ~limited | np.append(limited[selected], False)[:, None]

        swaps = np.zeros((len(selected) + 1, len(options.costs) + 1))
        addition = (covariance**2 / (unexplained + self.ridge[:, None])).sum(axis=0)
        swaps[:, :-1] = np.where(allowed, addition - options.costs, -np.inf)
        swaps[:-1] += (options.costs[selected] - (fit.weights**2 / pivots).sum(axis=0))[:, None]
        swaps[: options.n_fixed] = -np.inf
        return swaps, self._exchange_gains(selected, fit)

    def _exchange_gains(self, selected: list[int], fit: _Regression) -> Array:
        options, gains = self.options, np.full(len(self.leaving), -np.inf)
        if not len(gains) or not selected:
            return gains
        places = np.full(len(options.costs) + 1, -1)
        places[selected] = range(len(selected))
        is_open = ((places[self.leaving] >= 0) == (self.leaving >= 0)).all(axis=1)
        is_open &= (places[self.entering] < 0).all(axis=1)
        if options.conflicts is not None:  # with a selected term that does not leave
            freed = options.conflicts[self.entering[..., None], self.leaving[:, None]]
            n_freed = (freed & (self.leaving[:, None] >= 0)).sum(axis=2)
            n_conflicts = options.conflicts[selected].sum(axis=0)[self.entering]
            is_open &= ((n_conflicts == n_freed) | (self.entering < 0)).all(axis=1)
        if options.is_limited is not None:
            limited = np.append(options.is_limited, False).astype(int)
            growth = (limited[self.entering] - limited[self.leaving]).sum(axis=1)
            is_open &= limited[selected].sum() + growth <= options.max_limited
        leaving, entering = self.leaving[is_open], self.entering[is_open]
        old, (first, second) = places[leaving], entering.T

        # Sweeping the four terms at once gains v'M⁻¹v, where M is their block of the swept Gram
        # matrix, and v has the weights of the leaving terms and the covariances of the entering.
        block = np.zeros((len(fit.weights), len(old), 4, 4))
        block[..., :2, :2] = -fit.inverse[:, old[..., None], old[:, None]]
        block[..., :2, 2:] = fit.loadings[:, old[..., None], entering[:, None]]
        block[..., 2:, :2] = block[..., :2, 2:].swapaxes(-1, -2)
        block[..., [2, 3], [2, 3]] = (fit.unexplained.clip(0) + self.ridge)[:, entering]
        explained = (fit.loadings[..., first] * fit.cross[..., second]).sum(axis=1)
        block[..., 2, 3] = block[..., 3, 2] = self.entering_gram[:, is_open] - explained
        is_term = np.hstack([leaving, entering]) >= 0
        block = np.where(is_term[..., None] & is_term[:, None], block, np.eye(4))
        vector = np.concatenate([fit.weights[:, old], fit.covariance[:, entering]], 2) * is_term
        solved = np.linalg.solve(block, vector[..., None])[..., 0]

        costs = np.append(options.costs, 0)
        net = (vector * solved).sum(axis=(0, 2)) + (costs[leaving] - costs[entering]).sum(axis=1)
        has_signs = (solved[0, :, 2:] * options.signs[entering] >= 0).all(axis=1)
        gains[is_open] = np.where(has_signs, net, -np.inf)
        return gains

    def _regress(self, selected: list[int], cross: Array) -> _Regression:
        inverse = np.linalg.inv(
            cross[..., selected] + self.ridge[:, selected, None] * np.eye(len(selected))
        )
        loadings = inverse @ cross
        weights = (inverse @ self.moments[:, selected, None])[..., 0]
        covariance = self.moments - (weights[:, None] @ cross)[:, 0]
        unexplained = self.variance - np.einsum("kij,kij->kj", loadings, cross)
        return _Regression(inverse, weights, cross, loadings, covariance, unexplained)

    def _gram(self, terms: list[int]) -> tuple[Array, Array]:
        """Return these terms' rows of the Gram matrices, and the terms that each one excludes.

        Most terms are never selected, so a row is computed when it is first needed.
        """
        options, (n_outputs, n_terms) = self.options, self.means.shape
        if new := [term for term in terms if term not in self._gram_rows]:
            outputs = options.outputs
            rows = np.array([(outputs[new] * hessian) @ outputs.T for hessian in self.hessian])
            rows = rows - (self.totals * self.means[:, new])[..., None] * self.means[:, None]
            scale = np.sqrt(self.variance.sum(axis=0))
            excluded = abs(rows.sum(axis=0)) > options.max_correlation * np.outer(scale[new], scale)
            if options.conflicts is not None:
                excluded |= options.conflicts[new]
            self._gram_rows |= {t: (rows[:, i], excluded[i]) for i, t in enumerate(new)}
        rows = np.array([self._gram_rows[term][0] for term in terms])
        excluded = np.array([self._gram_rows[term][1] for term in terms], dtype=bool)
        return rows.reshape(-1, n_outputs, n_terms).swapaxes(0, 1), excluded.reshape(-1, n_terms)
