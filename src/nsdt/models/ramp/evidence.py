"""Checking a teacher against the labels of rows that it did not train on.

A teacher fits some noise, and rules that follow it would be junk. So a simpler model, a constant
or a few rules, is asked: would moving its scores toward the teacher's fit the labels better?
"""

from typing import NamedTuple

import numpy as np

from nsdt.fitting.glm import equivalent_ridge, weighted_grams
from nsdt.models.ramp.penalties import CONDITION_COST
from nsdt.models.ramp.sample import Array, Sample, scores_of
from nsdt.models.ramp.search import Model
from nsdt.models.ramp.stepwise import Stepwise
from nsdt.models.ramp.teacher import TeacherFit
from nsdt.models.ramp.tuning import FineTuner, refitted

# In standard errors. Early stopping chose the teacher on the same rows, which flatters it.
MIN_SIGNAL = 4.0
MIN_ADDED_SIGNAL = 1.0
SLIGHT_L2 = 0.01  # with more, a rule that separates the classes would look unsure beside its copies
NEARLY_ALL = 0.97  # of what the whole model explains of the teacher
RAMP_PARAMETERS = 4  # its column, its direction and its two ends
SMALL_SIZES = (8, 6, 4, 3, 2, 1)
N_EPOCHS = 3


class Sufficient(NamedTuple):
    model: Model
    beats_teacher: bool


def has_signal(held_out: Sample, teacher_scores: Array) -> bool:
    return _added_signal(held_out, held_out.constant_scores(), teacher_scores) > MIN_SIGNAL


def fewest_sufficient_rules(
    model: Model, labels: Sample, teacher: TeacherFit, tuner: FineTuner
) -> Sufficient:
    """Return the model's few strongest rules if they do as well as the teacher, or all of it."""
    held_out = labels.with_columns_of(model.rules).take(teacher.held_out)
    teacher_deviance = held_out.deviance(teacher.held_out_scores)
    enough_gain = NEARLY_ALL * _gain(model, tuner)
    best, constraints = Sufficient(model, beats_teacher=False), tuner.constraints
    for size in SMALL_SIZES:
        if size + constraints.n_special >= len(best.model.rules):
            continue
        small = _strongest(best.model, size + constraints.n_special, tuner)
        for epoch in range(N_EPOCHS):  # or a threshold that is slightly off would leave a signal
            small, _ = tuner.run_epoch(small, epoch)
        on_labels, outputs = refitted(small, held_out, SLIGHT_L2, constraints)
        scores = scores_of(on_labels.weights, outputs)
        deviance = held_out.deviance(scores)
        is_exact = deviance < CONDITION_COST  # too little is left to explain for one more condition
        added_signal = _added_signal(held_out, scores, teacher.held_out_scores)
        if added_signal > MIN_ADDED_SIGNAL and not is_exact:
            break
        # The rules have met these labels through the teacher's other folds, and a set of many
        # levels can memorize them. As in Akaike's criterion, a parameter hides a deviance of 2.
        optimism = 2 * _n_parameters(small) * len(held_out) / len(labels)
        beats_teacher = is_exact or deviance + optimism <= teacher_deviance
        if beats_teacher or _gain(small, tuner) >= enough_gain:
            best = Sufficient(small, beats_teacher)
    return best


def _gain(model: Model, tuner: FineTuner) -> float:
    """Return how much closer than a constant the model comes to the teacher."""
    rows = tuner.sample
    scores = scores_of(model.weights, rows.outputs(model.rules))
    return rows.loss(rows.constant_scores()) - rows.loss(scores)


def _n_parameters(model: Model) -> int:
    """Count the levels of sets, the choices behind ramps, and each rule's further weights."""
    columns = [condition.column for rule in model.rules for condition in rule]
    in_conditions = sum(
        RAMP_PARAMETERS if c.type == "numeric" else len(c.levels) - 1 for c in columns
    )
    return in_conditions + len(model.rules) * (model.weights.shape[1] - 1)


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
