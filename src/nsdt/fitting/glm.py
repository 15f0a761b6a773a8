"""Fitting the weights of fixed rules: a penalized generalized linear model with sign constraints.

Row weights appear in three scalings. The ratios between rows are the same in all of them.

1. As given: the sample weight times the class weight (`Rows.weight`). Trees and class priors use
   these, since only the ratios matter to them.
2. With a mean of 1, in a network's batches. It minimizes the mean loss of a batch, so its
   learning rate and regularizer weights then mean the same whatever the weights' scale.
3. Summing to the effective sample size, from `scale_to_effective_size`. The Newton steps here, in
   the ramp search and in calibration add a fixed penalty to a summed loss. That sum has to grow
   with the evidence, and unequal weights carry less evidence than as many equal ones.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdt.table.columns import Floats
from nsdt.table.objectives import Objective

MAX_NEWTON_STEPS = 50
MAX_STEP_HALVINGS = 12
MAX_CONJUGATE_STEPS = 10


def scale_to_effective_size(weight: Floats) -> Floats:
    """Scale row weights so that they sum to Kish's effective sample size, (Σw)² / Σw².

    >>> scale_to_effective_size(np.array([5.0, 5.0, 5.0])).tolist()
    [1.0, 1.0, 1.0]
    >>> scale_to_effective_size(np.array([1.0, 3.0])).tolist()
    [0.4, 1.2]
    """
    relative = weight / weight.mean()
    return relative / np.mean(relative**2)


def equivalent_ridge(weights: Floats, l2: float) -> Floats:
    """Return, per weight, the ridge coefficient that has the penalty's gradient at `weights`.

    The penalty is Huber's: l2·w²/2 up to |w| = 1, and linear beyond. A plain ridge penalty would
    favour splitting a strong rule into two copies. The intercept comes first and is not penalized.
    """
    ridge = l2 / np.maximum(np.abs(weights), 1)
    ridge[0] = 0
    return ridge


def huber_penalty(weights: Floats, l2: float) -> float:
    size = np.abs(weights[1:])
    return l2 * float(np.where(size < 1, size**2 / 2, size - 0.5).sum())


def fit_weights(
    outputs: NDArray[Any],  # (1 + n_rules, n_rows); the first is all ones, for the intercept
    targets: NDArray[Any],  # (n_outputs, n_rows), standardized
    weight: NDArray[Any],
    start: Floats,  # (1 + n_rules, n_outputs); with one output, that axis may be left out
    *,
    objective: Objective,
    l2: float,
    signs: Sequence[int | None],
    tolerance: float = 1e-6,  # stop when a step lowers the loss by less
) -> Floats:
    """Return the intercept and the rule weights, by projected Newton steps from `start`.

    A weight that would take the opposite of its entry in `signs` is 0.
    """
    sign = np.array([0, *(sign or 0 for sign in signs)])[:, None]

    def evaluate(weights: Floats) -> tuple[NDArray[Any], float]:
        scores = (weights.T.astype(outputs.dtype) @ outputs).astype(targets.dtype, copy=False)
        return scores, objective.loss(scores, targets, weight) + huber_penalty(weights, l2)

    weights = start.reshape(len(start), -1)
    weights = np.where(weights * sign < 0, 0, weights)
    scores, loss = evaluate(weights)
    for _ in range(MAX_NEWTON_STEPS):
        step = _newton_step(objective, outputs, scores, targets, weight, weights, l2, sign)
        for step_size in 0.5 ** np.arange(MAX_STEP_HALVINGS):
            trial = weights + step_size * step
            trial[trial * sign < 0] = 0
            trial_scores, trial_loss = evaluate(trial)
            if trial_loss < loss:
                break
        if not trial_loss < loss:
            break
        gain = loss - trial_loss
        weights, scores, loss = trial, trial_scores, trial_loss
        if gain < tolerance:
            break
    return weights.reshape(start.shape)


def weighted_grams(outputs: NDArray[Any], hessian: NDArray[Any]) -> Floats:
    """Return the (n_outputs, n_terms, n_terms) sums over rows of hessian × output × output."""
    grams = np.empty((len(hessian), len(outputs), len(outputs)))
    for gram, root in zip(grams, np.sqrt(hessian, dtype=outputs.dtype), strict=True):
        scaled = outputs * root
        gram[:] = scaled @ scaled.T
    return grams


def _newton_step(
    objective: Objective,
    outputs: NDArray[Any],
    scores: NDArray[Any],
    targets: NDArray[Any],
    weight: NDArray[Any],
    weights: Floats,
    l2: float,
    sign: NDArray[Any],
) -> Floats:
    """Solve for each output alone, then add their coupling by conjugate gradients."""
    row_gradient, row_hessian = objective.gradient_and_hessian(scores, targets, weight)
    ridge = equivalent_ridge(weights, l2)
    gradient = outputs @ row_gradient.T.astype(outputs.dtype) + ridge * weights
    # A weight at 0 stays there while the gradient pushes it toward the forbidden sign.
    free = (weights != 0) | (gradient * sign <= 0)
    blocks = weighted_grams(outputs, row_hessian) * free.T[:, None] * free.T[:, :, None]
    diagonal = np.arange(len(outputs))
    # The factor outweighs float32's rounding, which can make the block of equal rules singular.
    blocks[:, diagonal, diagonal] = blocks[:, diagonal, diagonal] * (1 + 1e-6) + ridge.T + ~free.T
    inverses = np.linalg.inv(blocks)  # (n_outputs, n_terms, n_terms)

    residual = -gradient * free
    direction = np.einsum("kij,jk->ik", inverses, residual)
    if objective.n_outputs == 1:
        return direction
    step, size = np.zeros_like(weights), float((residual * direction).sum())
    small_enough = size / 1000
    for _ in range(MAX_CONJUGATE_STEPS):
        if size <= small_enough:
            break
        change = direction.T.astype(outputs.dtype) @ outputs
        per_row = objective.hessian_product(scores, weight, row_hessian, change)
        product = (outputs @ per_row.T.astype(outputs.dtype) + ridge * direction) * free
        length = size / max((direction * product).sum(), size / 100)
        step, residual = step + length * direction, residual - length * product
        solved = np.einsum("kij,jk->ik", inverses, residual)
        size, previous = float((residual * solved).sum()), size
        direction = solved + size / previous * direction
    return step
