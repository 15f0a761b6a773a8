"""Platt scaling: weight decay and a short schedule leave the scores too close to 0."""

import numpy as np

from nsdt.fitting.glm import scale_to_effective_size
from nsdt.table.columns import Floats
from nsdt.table.objectives import Objective

# Ridge penalties on the shift and on (scale − 1), so that a small validation set changes little.
RIDGE = np.array([30.0, 10.0])
N_NEWTON_STEPS = 10
MAX_STEP = 0.3
MIN_SCALE = 0.1  # a positive scale keeps the ranking of the rows


def shift_and_scale(
    objective: Objective, scores: Floats, targets: Floats, weight: Floats
) -> tuple[float, float]:
    """Return what makes `shift + scale * scores` fit the (n_outputs, n_rows) targets best.

    The softmax ignores a shift of all its scores, so for many classes this is temperature scaling.
    """
    design = np.array([np.ones(scores.size), scores.ravel()])  # (2, n_outputs * n_rows)
    weight = scale_to_effective_size(weight)
    weight = weight / objective.dispersion(scores, targets, weight)
    change = np.zeros(2)  # the shift, and scale − 1
    for _ in range(N_NEWTON_STEPS):
        current = scores + (change @ design).reshape(scores.shape)
        row_gradient, row_hessian = objective.gradient_and_hessian(current, targets, weight)
        products = [
            objective.hessian_product(current, weight, row_hessian, step.reshape(scores.shape))
            for step in design
        ]
        gradient = design @ row_gradient.ravel() + RIDGE * change
        hessian = np.reshape(products, design.shape) @ design.T + np.diag(RIDGE)
        change -= np.linalg.solve(hessian, gradient).clip(-MAX_STEP, MAX_STEP)
    return float(change[0]), max(1 + float(change[1]), MIN_SCALE)
