"""Platt scaling: weight decay and a short schedule leave the probabilities underconfident."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nsdt.models.inputs import Rows
from nsdt.objectives import Logistic
from nsdt.rules.rule import Rule
from nsdt.rules.scoring import Scorer
from nsdt.rules.weights import scale_to_effective_size

# Ridge penalties on the shift and on (scale − 1), so that a small validation set changes little.
RIDGE = np.array([30.0, 10.0])
N_NEWTON_STEPS = 10
MAX_STEP = 0.3
MIN_SCALE = 0.1  # a positive scale keeps the ranking of the rows


def calibrated(intercept: float, rules: Sequence[Rule], val: Rows) -> tuple[float, list[Rule]]:
    """Shift and scale the log-odds to fit the validation rows."""
    logits = Scorer(rules).logits(val.frame, intercept, out=np.empty(len(val)))
    design = np.array([np.ones(len(val)), logits])  # (2, n_rows)
    weight = scale_to_effective_size(val.weight)
    change = np.zeros(2)  # the shift, and scale − 1
    for _ in range(N_NEWTON_STEPS):
        row_gradient, row_hessian = Logistic().gradient_and_hessian(
            logits + change @ design, val.y, weight
        )
        gradient = design @ row_gradient + RIDGE * change
        hessian = (design * row_hessian) @ design.T + np.diag(RIDGE)
        change -= np.linalg.solve(hessian, gradient).clip(-MAX_STEP, MAX_STEP)
    shift, scale = float(change[0]), max(1 + float(change[1]), MIN_SCALE)
    return intercept * scale + shift, [replace(rule, weight=rule.weight * scale) for rule in rules]
