"""Stepwise selection among given rules, on a quadratic approximation of the loss."""

import numpy as np
from numpy.typing import NDArray

from nsdt.rules.simplify.sample import Array
from nsdt.tabular.columns import Floats

CONDITION_COST = 1.0  # in log-likelihood, as in AIC
# These two keep out rules that repeat, mirror or cancel others.
MAX_CORRELATION = 0.9
MIN_UNEXPLAINED = 0.03  # the share of a rule's variance that the other rules must leave


class Stepwise:
    """Adds, drops or swaps one rule at a time, allowing for how all the other weights adjust."""

    def __init__(
        self,
        outputs: Array,  # (n_rules, n_rows)
        sizes: list[int],  # in conditions
        signs: list[int],  # that the weights need, or 0
        *,
        logits: Array,
        gradient: Array,
        hessian: Array,
        l2: float,
    ) -> None:
        self.sizes, self.signs = np.array(sizes, dtype=int), np.array(signs, dtype=int)
        # Centring takes the place of the intercept.
        centred = outputs - (outputs @ hessian / hessian.sum())[:, None]
        self.moments = (centred @ (hessian * logits - gradient)).astype(float)
        centred *= np.sqrt(hessian)
        self.gram = (centred @ centred.T).astype(float)
        self.variance = self.gram.diagonal() + 1e-9
        scale = np.sqrt(self.variance)
        self.is_similar = np.abs(self.gram) > MAX_CORRELATION * np.outer(scale, scale)
        self.ridge = l2 + 1e-5 * self.variance  # the second part covers float32's rounding
        self.gram += np.diag(self.ridge)

    def without_similar(self, selected: list[int]) -> list[int]:
        """Return the rules less those that are too similar to an earlier one."""
        kept: list[int] = []
        for rule in selected:
            if not self.is_similar[rule, kept].any():
                kept.append(rule)
        return kept

    def select(self, selected: list[int], budget: int) -> list[int]:
        """Shrink the selection to the budget, then improve it for as long as a move pays."""
        while True:
            gains, growth = self.moves(selected)
            spare = budget - self.sizes[selected].sum()
            if spare < 0:
                # A move gets no credit for the conditions that it frees beyond the budget.
                scores = np.where(growth < 0, gains / np.clip(-growth, 1, -spare), -np.inf)
            else:
                net = gains - CONDITION_COST * growth
                scores = np.where(growth <= spare, net / np.maximum(growth, 0.5), -np.inf)
                if scores.max() < 0.1 * CONDITION_COST:
                    return selected
            removed, added = np.unravel_index(scores.argmax(), scores.shape)
            selected = [rule for i, rule in enumerate(selected) if i != removed]
            if added < len(self.sizes):
                selected.append(int(added))

    def moves(self, selected: list[int]) -> tuple[Floats, NDArray[np.int_]]:
        """Return each move's gain in log-likelihood, and its change in the number of conditions.

        Both have shape (n_selected + 1, n_rules + 1). Entry (i, j) swaps the i-th selected rule
        for rule j; the last row removes no rule, and the last column adds none.
        """
        cross = self.gram[selected]
        inverse = np.linalg.inv(cross[:, selected])
        weights = inverse @ self.moments[selected]
        loadings = inverse @ cross  # of every rule, regressed on the selected ones
        slope = self.moments - weights @ cross
        unexplained = self.gram.diagonal() - (loadings * cross).sum(axis=0)

        # The same two once a selected rule is removed, by the formula for a partitioned inverse.
        pivots = inverse.diagonal()[:, None]
        slopes = np.vstack([slope + loadings * weights[:, None] / pivots, slope])
        variances = np.vstack([unexplained + loadings**2 / pivots, unexplained])
        removal_loss = np.append(weights**2 / inverse.diagonal(), 0) / 2

        similar = self.is_similar[selected]
        n_similar = similar.sum(axis=0)
        allowed = np.vstack([n_similar - similar, n_similar]) == 0
        allowed &= variances - self.ridge > MIN_UNEXPLAINED * self.variance
        allowed &= slopes * self.signs >= 0
        allowed[:, selected] = False
        addition_gain = np.where(allowed, slopes**2 / np.maximum(variances, 1e-12) / 2, -np.inf)
        gains = np.pad(addition_gain, [(0, 0), (0, 1)]) - removal_loss[:, None]
        growth = np.append(self.sizes, 0) - np.append(self.sizes[selected], 0)[:, None]
        return gains, growth
