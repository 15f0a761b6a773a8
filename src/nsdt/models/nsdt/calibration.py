"""Undoing the caution that weight decay and a short schedule leave in a model's probabilities."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nsdt.models.inputs import Rows
from nsdt.rules.rule import Rule
from nsdt.rules.scoring import Scorer
from nsdt.rules.weights import in_rows, newton_terms

PRIOR = np.array([30.0, 10.0])  # in curvature: few validation rows move the shift and scale little


def calibrated(intercept: float, rules: Sequence[Rule], val: Rows) -> tuple[float, list[Rule]]:
    """Shift and stretch the log-odds to fit validation rows. The rows' order stays the same."""
    logits = Scorer(rules).logits(val.frame, intercept, out=np.empty(len(val)))
    terms, weight = np.array([np.ones(len(val)), logits]), in_rows(val.weight)
    change = np.zeros(2)
    for _ in range(10):
        residual, curvature = newton_terms(logits + change @ terms, val.y, weight)
        hessian = (terms * curvature) @ terms.T + np.diag(PRIOR)
        change += np.linalg.solve(hessian, terms @ residual - PRIOR * change).clip(-0.3, 0.3)
    shift, scale = float(change[0]), max(1 + float(change[1]), 0.1)
    return intercept * scale + shift, [replace(rule, weight=rule.weight * scale) for rule in rules]
