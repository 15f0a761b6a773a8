"""Removing the rules and conditions that do not lower the validation loss."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from nsdt.models.inputs import Rows
from nsdt.models.ramp.binned import Array, Conditions, read_columns
from nsdt.models.ramp.penalties import Penalties
from nsdt.objectives import Logistic
from nsdt.rules.weights import (
    required_sign,
    scale_to_effective_size,
)


class _ScoredRows:
    """The training or the validation rows, with the current model's logits."""

    def __init__(self, rows: Rows, rules: Sequence[Conditions], weights: Array) -> None:
        self.values = read_columns([c for rule in rules for c in rule], rows.frame)
        self.y = rows.y.astype(np.float32)
        self.weight = scale_to_effective_size(rows.weight).astype(np.float32)
        self.logits = np.full(len(rows), weights[0], dtype=np.float32)
        for rule, weight in zip(rules, weights[1:].tolist(), strict=True):
            self.logits += weight * self.truths(rule).prod(axis=0)

    def truths(self, rule: Conditions) -> Array:
        """Return the (n_conditions, n_rows) truths of a rule's conditions."""
        return np.array([c.truth(self.values[c.column.name]) for c in rule], dtype=np.float32)

    def loss(self, logit_change: Array | float = 0.0) -> float:
        return Logistic().loss(self.logits + logit_change, self.y, self.weight)


class _PrunedRule(NamedTuple):
    conditions: Conditions  # empty if the whole rule is removed
    weight: float
    intercept_change: float
    train_change: Array  # of the logits
    val_change: Array
    val_loss: float


def prune(
    rules: Sequence[Conditions],
    weights: Array,
    train_rows: Rows,
    val_rows: Rows,
    *,
    penalties: Penalties,
    monotonic: Mapping[str, int],
) -> tuple[list[Conditions], Array]:
    """Shorten or remove each rule, smallest weight first, while the validation loss does not rise.

    `weights`, given and returned, starts with the intercept.
    """
    train, val = _ScoredRows(train_rows, rules, weights), _ScoredRows(val_rows, rules, weights)
    rules, weights = list(rules), weights.copy()
    for index in np.argsort(np.abs(weights[1:]), kind="stable"):
        while rules[index]:
            options = _prunings(rules[index], weights[1 + index].item(), train, val, penalties)
            allowed = [
                option
                for option in options
                if option.weight * (required_sign(option.conditions, monotonic) or 0) >= 0
            ]
            best = min(allowed, key=lambda option: option.val_loss, default=None)
            if best is None or best.val_loss > val.loss():
                break
            rules[index], weights[1 + index] = best.conditions, best.weight
            weights[0] += best.intercept_change
            train.logits += best.train_change
            val.logits += best.val_change
    kept = [index for index, rule in enumerate(rules) if rule]
    return [rules[index] for index in kept], np.append(weights[0], weights[1:][kept])


def _prunings(
    rule: Conditions, weight: float, train: _ScoredRows, val: _ScoredRows, penalties: Penalties
) -> Iterator[_PrunedRule]:
    """Yield the rule's removal, and the rule less each one of its conditions.

    One Newton step on the training rows refits the rule's weight and the intercept.
    """
    train_truths, val_truths = train.truths(rule), val.truths(rule)
    old_train, old_val = weight * train_truths.prod(axis=0), weight * val_truths.prod(axis=0)
    gradient, hessian = Logistic().gradient_and_hessian(train.logits, train.y, train.weight)
    target = hessian * old_train - gradient
    ridge = penalties.l2 / max(abs(weight), 1)

    subsets: list[tuple[int, ...]] = [()]
    if len(rule) > 1:
        subsets += combinations(range(len(rule)), len(rule) - 1)
    for subset in subsets:
        output = _output(train_truths, subset)
        weighted = output * hessian
        gram = [[hessian.sum(), weighted.sum()], [weighted.sum(), weighted @ output + ridge]]
        shift, new_weight = np.linalg.solve(gram, [target.sum(), target @ output]).tolist()
        train_change = shift + new_weight * output - old_train
        if hessian @ train_change**2 < penalties.max_pruned_deviance:
            val_change = shift + new_weight * _output(val_truths, subset) - old_val
            conditions = tuple(rule[i] for i in subset)
            yield _PrunedRule(
                conditions, new_weight, shift, train_change, val_change, val.loss(val_change)
            )


def _output(truths: Array, subset: tuple[int, ...]) -> Array:
    """Return the output of a rule with these of its conditions. With none, the rule is removed."""
    if not subset:
        return np.zeros_like(truths[0])
    return truths[list(subset)].prod(axis=0)
