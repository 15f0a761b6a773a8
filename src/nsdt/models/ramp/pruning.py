"""Dropping the rules and conditions that do not earn their place on validation rows."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from nsdt.models.inputs import Rows
from nsdt.models.ramp.penalties import Penalties
from nsdt.models.ramp.sample import Array, Conditions, read_columns
from nsdt.rules.weights import (
    gradient_and_hessian,
    log_loss,
    required_sign,
    scale_to_effective_size,
)


class _Side:
    """Training or validation rows, with the model's current log-odds."""

    def __init__(self, rows: Rows, rules: Sequence[Conditions], weights: Array) -> None:
        self.values = read_columns([c for rule in rules for c in rule], rows.frame)
        self.y, self.weight = (
            rows.y.astype(np.float32),
            scale_to_effective_size(rows.weight).astype(np.float32),
        )
        self.logits = np.full(len(rows), weights[0], dtype=np.float32)
        for rule, weight in zip(rules, weights[1:].tolist(), strict=True):
            self.logits += weight * self.truths(rule).prod(axis=0)

    def truths(self, rule: Conditions) -> Array:
        return np.array([c.truth(self.values[c.column.name]) for c in rule], dtype=np.float32)

    def loss(self, change: Array | float = 0.0) -> float:
        return log_loss(self.logits + change, self.y, self.weight)


class _Shortening(NamedTuple):
    val_loss: float
    rule: Conditions
    weight: float
    shift: float  # of the intercept
    changes: list[Array]  # of the training and the validation log-odds


def prune(
    rules: Sequence[Conditions],
    weights: Array,
    train: Rows,
    val: Rows,
    *,
    penalties: Penalties,
    monotonic: Mapping[str, int],
) -> tuple[list[Conditions], Array]:
    """Shorten or drop each rule, weakest first, while that leaves the validation loss no worse."""
    fit, judge = _Side(train, rules, weights), _Side(val, rules, weights)
    kept, weights = list(rules), weights.copy()
    for number in np.argsort(np.abs(weights[1:]), kind="stable"):
        while kept[number]:
            options = _shortenings(kept[number], weights[1 + number].item(), fit, judge, penalties)
            allowed = [
                o for o in options if o.weight * (required_sign(o.rule, monotonic) or 0) >= 0
            ]
            best = min(allowed, key=lambda option: option.val_loss, default=None)
            if best is None or best.val_loss > judge.loss():
                break
            kept[number], weights[1 + number] = best.rule, best.weight
            weights[0] += best.shift
            fit.logits += best.changes[0]
            judge.logits += best.changes[1]
    return [rule for rule in kept if rule], weights[[True, *map(bool, kept)]]


def _shortenings(
    rule: Conditions, weight: float, fit: _Side, judge: _Side, penalties: Penalties
) -> Iterator[_Shortening]:
    """The rule less one condition, or less all, with its weight and the intercept refitted."""
    truths = fit.truths(rule), judge.truths(rule)
    old = [weight * side.prod(axis=0) for side in truths]
    gradient, hessian = gradient_and_hessian(fit.logits, fit.y, fit.weight)
    target = hessian * old[0] - gradient
    ridge = penalties.l2 / max(abs(weight), 1)
    for places in dict.fromkeys([(), *combinations(range(len(rule)), len(rule) - 1)]):
        new = [side[list(places)].prod(axis=0) * bool(places) for side in truths]
        weighted = new[0] * hessian
        gram = [[hessian.sum(), weighted.sum()], [weighted.sum(), weighted @ new[0] + ridge]]
        shift, refitted = np.linalg.solve(gram, [target.sum(), target @ new[0]]).tolist()
        changes = [shift + refitted * n - o for n, o in zip(new, old, strict=True)]
        if hessian @ changes[0] ** 2 < penalties.beyond_doubt:
            shorter = tuple(rule[i] for i in places)
            yield _Shortening(judge.loss(changes[1]), shorter, refitted, shift, changes)
