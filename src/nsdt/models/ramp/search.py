"""Symbolic pre-training of ramp rules: add, reshape and swap rules, round by round."""

from collections.abc import Mapping

import numpy as np

from nsdt.models.ramp.penalties import Penalties
from nsdt.models.ramp.proposals import Proposer
from nsdt.models.ramp.sample import Array, Conditions, Sample
from nsdt.models.ramp.stepwise import Stepwise
from nsdt.rules.weights import fit_weights, log_loss, newton_terms, required_sign, ridge_at

SETTLING_ROUNDS = 4  # rounds without growth
PATIENCE = 4  # rounds without a better validation loss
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
    """Return the rules of the round that does best on `judge`, and the intercept and weights."""
    proposer = Proposer(sample, max_conditions, penalties, monotonic, seed)
    rules: list[Conditions] = [()]  # the first stands for the intercept
    weights, outputs = np.zeros(1), sample.outputs(rules)
    rounds: list[tuple[float, list[Conditions], Array]] = []
    n_settling = 0
    while True:
        signs = [required_sign(rule, monotonic) for rule in rules[1:]]
        weights = fit_weights(
            outputs, sample.y, sample.weight, weights, l2=penalties.l2, signs=signs, tolerance=5.0
        )
        loss = log_loss(weights @ judge.outputs(rules), judge.y, judge.weight)
        rounds.append((loss, rules[1:], weights))
        best = int(np.argmin([loss for loss, *_ in rounds]))
        if n_settling == SETTLING_ROUNDS or len(rounds) - best > PATIENCE:
            return rounds[best][1:]
        n_before = len(rules)
        rules, weights, outputs = _improve(proposer, rules, weights, outputs, max_rules)
        n_settling += len(rules) <= n_before


def _improve(
    proposer: Proposer, rules: list[Conditions], weights: Array, outputs: Array, max_rules: int
) -> tuple[list[Conditions], Array, Array]:
    """Choose among the rules and new proposals, on the loss's quadratic model at these weights."""
    sample, n_new = proposer.sample, max(5, len(rules) // 4)
    contributions = weights.astype(np.float32)[:, None] * outputs
    logits = contributions.sum(axis=0)
    residual, curvature = newton_terms(logits, sample.y, sample.weight)
    proposals = proposer.propose(rules, contributions, (residual, curvature), max(48, 3 * n_new))
    terms, outputs = [*rules, *proposals], np.vstack([outputs, sample.outputs(proposals)])

    scaled = outputs * np.sqrt(curvature)
    ridge = ridge_at(np.pad(weights, (0, len(proposals))), proposer.l2)
    steps = Stepwise(
        gram=scaled @ scaled.T + np.diag(ridge),
        target=outputs @ (curvature * logits + residual),
        costs=np.array([proposer.cost(term) for term in terms]),
        signs=np.array([required_sign(term, proposer.monotonic) for term in terms]),
        n_in=len(rules),
    )
    steps.swap(LEAST_GAIN)
    steps.add(n_new)
    steps.swap(LEAST_GAIN)
    steps.drop(max_rules)
    kept = [term for term, is_in in zip(terms, steps.is_in, strict=True) if is_in]
    return kept, steps.weights, outputs[steps.is_in]
