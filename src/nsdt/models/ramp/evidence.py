"""Checking a teacher against the labels of rows that it did not train on.

A teacher fits some noise, and rules that follow it would be junk. Both checks ask the same
question of a simpler model: would moving its scores toward the teacher's fit the labels better?
"""

import numpy as np

from nsdt.models.ramp.sample import Array, Sample, scores_of
from nsdt.models.ramp.search import Model
from nsdt.models.ramp.stepwise import Stepwise
from nsdt.models.ramp.teacher import TeacherFit
from nsdt.models.ramp.tuning import FineTuner, refitted
from nsdt.rules.weights import equivalent_ridge, weighted_grams

# In standard errors. Early stopping chose the teacher on the same rows, which flatters it.
MIN_SIGNAL = 4.0
MIN_ADDED_SIGNAL = 1.0
SMALL_SIZES = (8, 6, 4, 3, 2, 1)
N_EPOCHS = 3


def has_signal(held_out: Sample, teacher_scores: Array) -> bool:
    return _added_signal(held_out, held_out.constant_scores(), teacher_scores) > MIN_SIGNAL


def fewest_sufficient_rules(
    model: Model, labels: Sample, teacher: TeacherFit, tuner: FineTuner
) -> Model:
    """Return the model's few strongest rules if the teacher adds nothing to them, or all of it."""
    held_out = labels.with_columns_of(model.rules).take(teacher.held_out)
    best, l2, constraints = model, tuner.penalties.l2, tuner.constraints
    for size in SMALL_SIZES:
        if size + constraints.n_special >= len(best.rules):
            continue
        small = _strongest(best, size + constraints.n_special, tuner)
        for epoch in range(N_EPOCHS):  # or a threshold that is slightly off would leave a signal
            small, _ = tuner.run_epoch(small, epoch)
        on_labels, outputs = refitted(small, held_out, l2, constraints)
        scores = scores_of(on_labels.weights, outputs)
        if _added_signal(held_out, scores, teacher.held_out_scores) > MIN_ADDED_SIGNAL:
            break
        best = small
    return best


def _strongest(model: Model, n_rules: int, tuner: FineTuner) -> Model:
    outputs = tuner.sample.outputs(model.rules)
    scores = scores_of(model.weights, outputs)
    _, hessian = tuner.sample.derivatives(scores)
    selection = Stepwise(
        grams=weighted_grams(outputs, hessian),
        ridge=equivalent_ridge(model.weights, tuner.penalties.l2).T,
        target=(hessian * scores) @ outputs.T,
        costs=np.zeros(len(outputs)),
        signs=np.array([0, *tuner.constraints.signs(model.rules)]),
        n_selected=len(outputs),
        n_fixed=1 + tuner.constraints.n_special,
    )
    selection.drop(n_rules)
    rules = [model.rules[index - 1] for index in np.flatnonzero(selection.is_selected)[1:]]
    return Model(rules, selection.weights)


def _added_signal(held_out: Sample, scores: Array, teacher_scores: Array) -> float:
    """Return the score test's z for a step from `scores` toward the teacher's."""
    gradient, hessian = held_out.derivatives(scores)
    step = teacher_scores - scores
    step -= (hessian * step).sum(axis=1, keepdims=True) / hessian.sum(axis=1, keepdims=True)
    per_row = -(gradient * step).sum(axis=0)
    return float(per_row.sum() / (np.sqrt((per_row**2).sum()) + 1e-30))
