"""Symbolic pre-training of ramp rules: add, reshape and swap rules, round by round."""

from collections.abc import Iterator, Mapping

import numpy as np

from nsdt.models.ramp.penalties import Penalties
from nsdt.models.ramp.proposals import Proposer
from nsdt.models.ramp.sample import Array, Conditions, Sample
from nsdt.models.ramp.stepwise import Stepwise
from nsdt.rules.weights import (
    equivalent_ridge,
    fit_weights,
    gradient_and_hessian,
    log_loss,
    required_sign,
)

SPARE_RULES = 16  # grown past the limit and dropped again, since a rule's worth depends on the rest
SHRINKING = 0.88  # the share of rules that a round keeps on the way back to the limit
SETTLING_ROUNDS = 8  # rounds without growth, once there
PATIENCE = 4  # rounds that fall short on validation rows
FEW_RULES = 8  # a search that stalls with fewer looks for pairs whose halves gain nothing alone
LEAST_GAIN = 1.0  # in deviance, for a swap


def search(
    sample: Sample,
    judge: Sample,
    *,
    max_rules: int,
    max_conditions: int,
    penalties: Penalties,
    monotonic: Mapping[str, int],
    seed: int,
) -> tuple[list[Conditions], Array]:
    """Return the rules, and the intercept and weights, of the last round that `judge` accepts."""
    proposer = Proposer(sample, max_conditions, penalties, monotonic, seed)
    rounds, losses, kept = [], [], 0
    for rules, weights in _rounds(proposer, max_rules):
        rounds.append((rules[1:], weights))
        losses.append(log_loss(weights @ judge.outputs(rules), judge.y, judge.weight))
        gains = losses[0] - np.array(losses)  # the first round has no rules
        if gains[-1] >= (1 - penalties.slack) * gains.max():
            kept = len(rounds) - 1
        if len(rounds) - kept > PATIENCE:
            break
    return rounds[kept]


def _rounds(proposer: Proposer, max_rules: int) -> Iterator[tuple[list[Conditions], Array]]:
    """Grow past `max_rules`, shrink to it and settle, yielding each model that is within it."""
    sample, l2 = proposer.sample, proposer.l2
    rules: list[Conditions] = [()]  # the first stands for the intercept
    weights, outputs = np.zeros(1), sample.outputs(rules)
    limit, n_settling = max_rules + min(max_rules, SPARE_RULES), 0
    is_stuck = False
    while True:
        signs = [required_sign(rule, proposer.monotonic) for rule in rules[1:]]
        weights = fit_weights(
            outputs, sample.y, sample.weight, weights, l2=l2, signs=signs, tolerance=5.0
        )
        if len(rules) - 1 <= max_rules:
            yield rules, weights
            if n_settling >= SETTLING_ROUNDS:
                return
        before = rules
        rules, weights, outputs = _improve(proposer, rules, weights, outputs, limit, is_stuck)
        is_stuck = len(rules) <= len(before) <= min(limit, FEW_RULES)
        if len(rules) <= len(before):  # growth is over: lower the limit, or count a round at it
            n_settling += limit == max_rules
            limit = max(max_rules, int(SHRINKING * (len(rules) - 1)))


def _improve(
    proposer: Proposer,
    rules: list[Conditions],
    weights: Array,
    outputs: Array,
    limit: int,
    is_stuck: bool,
) -> tuple[list[Conditions], Array, Array]:
    """Choose among the rules and new proposals, on the loss's quadratic model at these weights."""
    sample, n_new = proposer.sample, max(5, len(rules) // 4)
    contributions = weights.astype(np.float32)[:, None] * outputs
    logits = contributions.sum(axis=0)
    gradient, hessian = gradient_and_hessian(logits, sample.y, sample.weight)
    proposals = proposer.propose(
        rules, contributions, (-gradient, hessian), max(48, 3 * n_new), with_halves=is_stuck
    )
    terms, outputs = [*rules, *proposals], np.vstack([outputs, sample.outputs(proposals)])

    scaled = outputs * np.sqrt(hessian)
    ridge = equivalent_ridge(np.pad(weights, (0, len(proposals))), proposer.l2)
    steps = Stepwise(
        gram=scaled @ scaled.T,
        ridge=ridge,
        target=outputs @ (hessian * logits - gradient),
        costs=np.array([proposer.cost(term) for term in terms]),
        signs=np.array([required_sign(term, proposer.monotonic) for term in terms]),
        n_in=len(rules),
    )
    steps.swap(LEAST_GAIN)
    steps.add(n_new)
    steps.swap(LEAST_GAIN)
    steps.drop(limit)
    kept = [term for term, is_in in zip(terms, steps.is_in, strict=True) if is_in]
    return kept, steps.weights, outputs[steps.is_in]
