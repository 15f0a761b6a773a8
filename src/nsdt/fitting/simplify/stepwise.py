"""Stepwise selection among given rules, on a quadratic approximation of the loss."""

import numpy as np
from numpy.typing import NDArray

from nsdt.fitting.simplify.sample import Array
from nsdt.table.columns import Floats

MIN_GAIN = 0.1  # in log-likelihood
# These two keep out rules that repeat, mirror or cancel others.
MAX_CORRELATION = 0.9
MIN_UNEXPLAINED = 0.03  # the share of a rule's variance that the other rules must leave


class Stepwise:
    """Adds, drops or swaps one rule at a time, allowing for how all the other weights adjust.

    The approximation is the weighted ridge regression of one Newton step from `scores`.
    """

    def __init__(
        self,
        outputs: Array,  # (n_rules, n_rows); overwritten
        *,
        sizes: list[int],  # in conditions
        penalties: list[float],  # added to the loss for each selected rule
        signs: list[int],  # that the weights need, or 0
        scores: Array,  # (n_outputs, n_rows)
        gradient: Array,  # (n_outputs, n_rows)
        hessian: Array,  # (n_rows,), for every output
        l2: float,
    ) -> None:
        self.sizes, self.signs = np.array(sizes, dtype=int), np.array(signs, dtype=int)
        self.penalties = np.array(penalties)
        outputs -= (outputs @ hessian / hessian.sum())[:, None]  # in place of an intercept
        self.moments = [(outputs @ part).astype(float) for part in hessian * scores - gradient]
        outputs *= np.sqrt(hessian)
        self.variance = np.einsum("ij,ij->i", outputs, outputs).astype(float) + 1e-9
        self.ridge = l2 + 1e-4 * self.variance  # the second part covers float32's rounding
        self._design = outputs
        self._gram_rows: dict[int, Floats] = {}

    def without_similar(self, selected: list[int]) -> list[int]:
        """Return the rules less those that are too similar to an earlier one."""
        kept: list[int] = []
        for rule, is_similar in zip(selected, self._is_similar(selected), strict=True):
            if not is_similar[kept].any():
                kept.append(rule)
        return kept

    def select(self, selected: list[int], budget: int) -> list[int]:
        """Shrink the selection to the budget, then improve it while a move lowers the loss."""
        visited = set()
        while True:
            gains, growth = self.moves(selected)
            spare = budget - self.sizes[selected].sum()
            if spare < 0:
                # A move gets no credit for the conditions that it frees beyond the budget.
                scores = np.where(growth < 0, gains / np.clip(-growth, 1, -spare), -np.inf)
            else:
                # The gain per added condition; a move that adds none counts double.
                is_useful = (growth <= spare) & (gains > MIN_GAIN)
                scores = np.where(is_useful, gains / np.maximum(growth, 0.5), -np.inf)
                # Rounding errors could make a cycle of moves look like a gain.
                if not is_useful.any() or frozenset(selected) in visited:
                    return selected
                visited.add(frozenset(selected))
            removed, added = np.unravel_index(scores.argmax(), scores.shape)
            selected = [rule for i, rule in enumerate(selected) if i != removed]
            if added < len(self.sizes):
                selected.append(int(added))

    def moves(self, selected: list[int]) -> tuple[Floats, NDArray[np.int_]]:
        """Return each move's fall in the penalized loss, and its change in the total size.

        Both have shape (n_selected + 1, n_rules + 1). Entry (i, j) swaps the i-th selected rule
        for rule j; the last row removes no rule, and the last column adds none.
        """
        cross = self._gram(selected)  # (n_selected, n_rules)
        inverse = np.linalg.inv(cross[:, selected] + np.diag(self.ridge[selected]))
        loadings = inverse @ cross  # of every rule, regressed on the selected ones
        # A new rule's weight would be its covariance with the residual over its unexplained
        # variance. Removing a selected rule changes both, by the formula for a partitioned inverse.
        unexplained = self.variance - (loadings * cross).sum(axis=0)
        pivots = inverse.diagonal()[:, None]
        unexplained = np.vstack([unexplained + loadings**2 / pivots, unexplained])

        is_similar = self._is_similar(selected)
        n_similar = is_similar.sum(axis=0)
        allowed = np.vstack([n_similar - is_similar, n_similar]) == 0
        allowed &= unexplained > MIN_UNEXPLAINED * self.variance
        allowed[:, selected] = False

        squared_covariances, squared_weights = np.zeros_like(unexplained), np.zeros(len(selected))
        for moments in self.moments:  # one per output
            weights = inverse @ moments[selected]
            covariance = moments - weights @ cross
            covariance = np.vstack([covariance + loadings * weights[:, None] / pivots, covariance])
            allowed &= covariance * self.signs >= 0
            squared_covariances += covariance**2
            squared_weights += weights**2

        addition = squared_covariances / (np.maximum(unexplained, 0) + self.ridge) / 2
        addition = np.pad(np.where(allowed, addition - self.penalties, -np.inf), [(0, 0), (0, 1)])
        removal = np.append(self.penalties[selected] - squared_weights / inverse.diagonal() / 2, 0)
        growth = np.append(self.sizes, 0) - np.append(self.sizes[selected], 0)[:, None]
        return addition + removal[:, None], growth

    def _is_similar(self, rules: list[int]) -> NDArray[np.bool_]:
        scale = np.sqrt(self.variance)
        return np.abs(self._gram(rules)) > MAX_CORRELATION * np.outer(scale[rules], scale)

    def _gram(self, rules: list[int]) -> Floats:
        """Return these rules' rows of the Gram matrix. Most rules' rows are never needed."""
        new = [rule for rule in rules if rule not in self._gram_rows]
        products = self._design[new] @ self._design.T
        self._gram_rows.update(zip(new, products.astype(float), strict=True))
        rows = np.array([self._gram_rows[rule] for rule in rules])
        return rows.reshape(len(rules), len(self._design))
