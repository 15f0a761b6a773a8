"""The weights of given rules: a penalised logistic regression that respects monotonicity."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdt.rules.conditions import Condition
from nsdt.tabular.columns import Floats

SLOPES = {"above": 1, "below": -1}  # of a truth, as the feature rises


def required_sign(conditions: Sequence[Condition], monotonic: Mapping[str, int]) -> int | None:
    """Return the sign that a rule's weight needs: 0 if either will do, None if neither will.

    Truths are never negative, so a rule moves with a feature as its ramps on that feature do.
    """
    signs = {monotonic.get(c.column.name, 0) * SLOPES.get(c.operator, 0) for c in conditions} - {0}
    return None if len(signs) > 1 else sum(signs)


def in_rows(weight: Floats) -> Floats:
    """Scale row weights to sum to the effective number of rows, which penalties are set against."""
    relative = weight / weight.mean()
    return relative / np.mean(relative**2)


def log_loss(logits: NDArray[Any], y: NDArray[Any], weight: NDArray[Any]) -> float:
    losses = np.maximum(logits, 0) - y * logits + np.log1p(np.exp(-np.abs(logits)))
    return float(np.sum(losses * weight, dtype=np.float64))


def newton_terms(
    logits: NDArray[Any], y: NDArray[Any], weight: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return each row's residual and curvature: the log-likelihood's two derivatives."""
    probability = 0.5 + 0.5 * np.tanh(logits / 2)
    return weight * (y - probability), weight * (probability * (1 - probability) + 1e-6)


def ridge_at(weights: Floats, l2: float) -> Floats:
    """Return the ridge that equals the penalty's pull here; the intercept, first, has none.

    The penalty is Huber's: l2·w²/2 up to |w| = 1 and straight beyond. A plain ridge would rather
    split a strong rule into two copies.
    """
    return np.append(0.0, l2 / np.maximum(np.abs(weights[1:]), 1))


def fit_weights(
    outputs: NDArray[Any],  # (1 + rules, rows); the first is all ones, for the intercept
    y: NDArray[Any],
    weight: NDArray[Any],
    start: Floats,
    *,
    l2: float,
    signs: Sequence[int | None],
    tolerance: float = 1e-6,  # in log-likelihood
) -> Floats:
    """Return the intercept and the weights. One that would take the wrong sign is 0."""
    sign = np.array([0, *(sign or 0 for sign in signs)])

    def evaluate(weights: Floats) -> tuple[NDArray[Any], float]:
        logits = weights.astype(outputs.dtype) @ outputs
        size = np.abs(weights[1:])
        penalty = l2 * np.where(size < 1, size**2 / 2, size - 0.5).sum()
        return logits, log_loss(logits, y, weight) + penalty

    weights = np.where(start * sign < 0, 0, start)
    logits, loss = evaluate(weights)
    for _ in range(50):
        residual, curvature = newton_terms(logits, y, weight)
        scaled, ridge = outputs * np.sqrt(curvature), ridge_at(weights, l2)
        hessian, gradient = scaled @ scaled.T + np.diag(ridge), outputs @ residual - ridge * weights
        free = (weights != 0) | (gradient * sign >= 0)
        step = np.zeros_like(weights)
        step[free] = np.linalg.solve(hessian[np.ix_(free, free)], gradient[free])
        for length in 0.5 ** np.arange(12):
            trial = weights + length * step
            trial[trial * sign < 0] = 0
            trial_logits, trial_loss = evaluate(trial)
            if trial_loss < loss:
                break
        else:
            break
        gain, weights, logits, loss = loss - trial_loss, trial, trial_logits, trial_loss
        if gain < tolerance:
            break
    return weights
