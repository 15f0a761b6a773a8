"""Fitting the weights of fixed rules: a penalized logistic regression with sign constraints.

Row weights appear in three scalings. The ratios between rows are the same in all of them.

1. As given: the sample weight times the class weight (`Rows.weight`). Trees and class priors use
   these, since only the ratios matter to them.
2. With a mean of 1, in `training.batches`. A network minimizes the mean loss of a batch, so its
   learning rate and regularizer weights then mean the same whatever the weights' scale.
3. Summing to the effective sample size, from `scale_to_effective_size`. The Newton steps here, in
   the ramp search and in calibration add a fixed penalty to a summed loss. That sum has to grow
   with the evidence, and unequal weights carry less evidence than as many equal ones.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdt.rules.conditions import Condition
from nsdt.tabular.columns import Floats

SLOPES = {"above": 1, "below": -1}  # the direction of a ramp's truth as its feature rises
MAX_NEWTON_STEPS = 50
MAX_STEP_HALVINGS = 12


def required_sign(conditions: Sequence[Condition], monotonic: Mapping[str, int]) -> int | None:
    """Return the sign of weight that keeps a rule within the monotonic constraints.

    It is 0 if either sign does, and None if neither does. Truths are never negative, so a rule
    rises and falls with its ramps.
    """
    signs = {monotonic.get(c.column.name, 0) * SLOPES.get(c.operator, 0) for c in conditions}
    signs.discard(0)
    if len(signs) > 1:
        return None
    return signs.pop() if signs else 0


def scale_to_effective_size(weight: Floats) -> Floats:
    """Scale row weights so that they sum to Kish's effective sample size, (Σw)² / Σw².

    >>> scale_to_effective_size(np.array([5.0, 5.0, 5.0])).tolist()
    [1.0, 1.0, 1.0]
    >>> scale_to_effective_size(np.array([1.0, 3.0])).tolist()
    [0.4, 1.2]
    """
    relative = weight / weight.mean()
    return relative / np.mean(relative**2)


def log_loss(logits: NDArray[Any], y: NDArray[Any], weight: NDArray[Any]) -> float:
    """Return the weighted sum, not the mean, of the rows' logistic losses."""
    losses = np.maximum(logits, 0) - y * logits + np.log1p(np.exp(-np.abs(logits)))
    return float(np.sum(losses * weight, dtype=np.float64))


def gradient_and_hessian(
    logits: NDArray[Any], y: NDArray[Any], weight: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the first and second derivatives of `log_loss` with respect to each row's logit."""
    probability = 0.5 + 0.5 * np.tanh(logits / 2)  # the sigmoid, without overflow
    # The floor keeps Newton steps finite where a probability rounds to 0 or 1.
    return weight * (probability - y), weight * (probability * (1 - probability) + 1e-6)


def equivalent_ridge(weights: Floats, l2: float) -> Floats:
    """Return, per weight, the ridge coefficient that has the penalty's gradient at `weights`.

    The penalty is Huber's: l2·w²/2 up to |w| = 1, and linear beyond. A plain ridge penalty would
    favour splitting a strong rule into two copies. The intercept comes first and is not penalized.
    """
    return np.append(0.0, l2 / np.maximum(np.abs(weights[1:]), 1))


def fit_weights(
    outputs: NDArray[Any],  # (1 + n_rules, n_rows); the first is all ones, for the intercept
    y: NDArray[Any],
    weight: NDArray[Any],
    start: Floats,
    *,
    l2: float,
    signs: Sequence[int | None],
    tolerance: float = 1e-6,  # stop when a step lowers the loss by less
) -> Floats:
    """Return the intercept and the rule weights, by projected Newton steps from `start`.

    A weight that would take the opposite of its entry in `signs` is 0.
    """
    sign = np.array([0, *(sign or 0 for sign in signs)])

    def evaluate(weights: Floats) -> tuple[NDArray[Any], float]:
        logits = weights.astype(outputs.dtype) @ outputs
        size = np.abs(weights[1:])
        penalty = l2 * np.where(size < 1, size**2 / 2, size - 0.5).sum()
        return logits, log_loss(logits, y, weight) + penalty

    weights = np.where(start * sign < 0, 0, start)
    logits, loss = evaluate(weights)
    for _ in range(MAX_NEWTON_STEPS):
        row_gradient, row_hessian = gradient_and_hessian(logits, y, weight)
        ridge = equivalent_ridge(weights, l2)
        scaled = outputs * np.sqrt(row_hessian)
        gradient = outputs @ row_gradient + ridge * weights
        hessian = scaled @ scaled.T + np.diag(ridge)

        # A weight at 0 stays there while the gradient pushes it toward the forbidden sign.
        free = (weights != 0) | (gradient * sign <= 0)
        step = np.zeros_like(weights)
        step[free] = np.linalg.solve(hessian[np.ix_(free, free)], -gradient[free])
        for step_size in 0.5 ** np.arange(MAX_STEP_HALVINGS):
            trial = weights + step_size * step
            trial[trial * sign < 0] = 0
            trial_logits, trial_loss = evaluate(trial)
            if trial_loss < loss:
                break
        if not trial_loss < loss:
            break
        gain = loss - trial_loss
        weights, logits, loss = trial, trial_logits, trial_loss
        if gain < tolerance:
            break
    return weights
