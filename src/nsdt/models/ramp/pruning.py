"""Removing the rules and conditions that the labels do not support."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from nsdt.models.ramp.constraints import Constraints
from nsdt.models.ramp.penalties import Penalties
from nsdt.models.ramp.sample import Array, Conditions, Sample, scores_of
from nsdt.models.ramp.search import Model


class _PrunedRule(NamedTuple):
    conditions: Conditions  # empty if the whole rule is removed
    weights: Array  # (2, n_outputs): the change of the intercept, and the rule's new weight
    train_scores: Array
    val_scores: Array
    val_loss: float


def prune(
    model: Model, train: Sample, val: Sample, penalties: Penalties, constraints: Constraints
) -> Model:
    """Shorten or remove each rule, smallest weight first, if the validation loss does not rise."""
    rules, weights = list(model.rules), model.weights.copy()
    train_scores, val_scores = (scores_of(weights, rows.outputs(rules)) for rows in (train, val))
    for index in np.argsort(np.abs(weights[1:]).sum(axis=1), kind="stable"):
        while rules[index] and rules[index][0].kind != "special":
            rule, weight = rules[index], weights[1 + index]
            options = _prunings(rule, weight, train, train_scores, val, val_scores, penalties)
            allowed = [
                option
                for option in options
                if option.weights[1, 0] * (constraints.signs([option.conditions])[0] or 0) >= 0
            ]
            best = min(allowed, key=lambda option: option.val_loss, default=None)
            if best is None or best.val_loss > val.loss(val_scores):
                break
            rules[index], weights[1 + index] = best.conditions, best.weights[1]
            weights[0] += best.weights[0]
            train_scores, val_scores = best.train_scores, best.val_scores
    kept = [index for index, rule in enumerate(rules) if rule]
    return Model([rules[index] for index in kept], np.vstack([weights[:1], weights[1:][kept]]))


def _prunings(
    rule: Conditions,
    weight: Array,
    train: Sample,
    train_scores: Array,
    val: Sample,
    val_scores: Array,
    penalties: Penalties,
) -> Iterator[_PrunedRule]:
    """Yield the rule's removal, and the rule less each one of its conditions.

    One Newton step on the training rows refits the rule's weight and the intercept.
    """
    train_truths, val_truths = train.truths(rule), val.truths(rule)
    old_train, old_val = (np.outer(weight, t.prod(axis=0)) for t in (train_truths, val_truths))
    gradient, hessian = train.derivatives(train_scores)
    target = hessian * old_train - gradient
    ridge = np.zeros((len(weight), 2, 2))
    ridge[:, 1, 1] = penalties.l2 / np.maximum(np.abs(weight), 1)

    subsets: list[tuple[int, ...]] = [()]
    if len(rule) > 1:
        subsets += combinations(range(len(rule)), len(rule) - 1)
    for subset in subsets:
        design = _design(train_truths, subset)
        grams = (design * hessian[:, None]) @ design.T + ridge
        new = np.linalg.solve(grams, (target @ design.T)[..., None])[..., 0].T
        change = new.T @ design - old_train
        if (hessian * change**2).sum() < penalties.max_pruned_deviance:
            scores = val_scores + new.T @ _design(val_truths, subset) - old_val
            conditions = tuple(rule[i] for i in subset)
            yield _PrunedRule(conditions, new, train_scores + change, scores, val.loss(scores))


def _design(truths: Array, subset: tuple[int, ...]) -> Array:
    """Return ones above the output of a rule with these of its conditions; with none, it is 0."""
    output = truths[list(subset)].prod(axis=0) if subset else np.zeros(truths.shape[1])
    return np.array([np.ones(len(output)), output])
