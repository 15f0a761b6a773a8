"""The greedy search for ramp rules: each round adds, swaps and drops rules."""

from collections.abc import Iterator, Mapping

import numpy as np

from nsdt.models.ramp.binned import Array, BinnedRows, Conditions
from nsdt.models.ramp.penalties import Penalties
from nsdt.models.ramp.proposals import Proposer
from nsdt.models.ramp.stepwise import Stepwise
from nsdt.objectives import Logistic
from nsdt.rules.weights import (
    equivalent_ridge,
    fit_weights,
    required_sign,
)

N_EXTRA_RULES = 16  # grown past `max_rules` and dropped again, as a rule's gain depends on the rest
SHRINK_FACTOR = 0.88  # the fraction of rules that a round keeps on the way back to `max_rules`
N_FINAL_ROUNDS = 8  # rounds without growth at `max_rules`, before the search ends
PATIENCE = 4  # rounds in a row whose validation loss is not near the best
MAX_STALLED_RULES = 8  # a search that stalls with fewer rules looks for XOR-like interactions
MIN_SWAP_GAIN = 1.0  # in deviance


def search(
    train: BinnedRows,
    val: BinnedRows,
    *,
    max_rules: int,
    max_conditions: int,
    penalties: Penalties,
    monotonic: Mapping[str, int],
    seed: int,
) -> tuple[list[Conditions], Array]:
    """Return the model of the last round whose validation loss is near the best.

    The model is its rules, and an array of the intercept followed by their weights.
    """
    proposer = Proposer(train, max_conditions, penalties, monotonic, seed)
    models, val_losses, kept = [], [], 0
    for rules, weights in _rounds(proposer, max_rules):
        models.append((rules[1:], weights))
        val_losses.append(Logistic().loss(weights @ val.outputs(rules), val.y, val.weight))
        gains = val_losses[0] - np.array(val_losses)  # the first round has only the intercept
        if gains[-1] >= (1 - penalties.tolerance) * gains.max():
            kept = len(models) - 1
        if len(models) - kept > PATIENCE:
            break
    return models[kept]


def _rounds(proposer: Proposer, max_rules: int) -> Iterator[tuple[list[Conditions], Array]]:
    """Grow past `max_rules` and shrink back, yielding each model with at most `max_rules` rules."""
    train = proposer.train
    rules: list[Conditions] = [()]  # the first rule has no conditions: it is the intercept
    weights, outputs = np.zeros(1), train.outputs(rules)
    limit = max_rules + min(max_rules, N_EXTRA_RULES)
    n_final_rounds, is_stalled = 0, False
    while True:
        signs = [required_sign(rule, proposer.monotonic) for rule in rules[1:]]
        weights = fit_weights(
            outputs,
            train.y,
            train.weight,
            weights,
            objective=Logistic(),
            l2=proposer.l2,
            signs=signs,
            tolerance=5.0,
        )
        if len(rules) - 1 <= max_rules:
            yield rules, weights
            if n_final_rounds >= N_FINAL_ROUNDS:
                return
        n_before = len(rules)
        rules, weights, outputs = _improve(proposer, rules, weights, outputs, limit, is_stalled)
        has_grown = len(rules) > n_before
        is_stalled = not has_grown and n_before <= min(limit, MAX_STALLED_RULES)
        if not has_grown:
            if limit == max_rules:
                n_final_rounds += 1
            limit = max(max_rules, int(SHRINK_FACTOR * (len(rules) - 1)))


def _improve(
    proposer: Proposer,
    rules: list[Conditions],
    weights: Array,
    outputs: Array,
    limit: int,
    is_stalled: bool,
) -> tuple[list[Conditions], Array, Array]:
    """Select among the rules and new proposals, on the loss's quadratic approximation."""
    train = proposer.train
    n_added = max(5, len(rules) // 4)
    contributions = weights.astype(np.float32)[:, None] * outputs  # (n_rules, n_rows)
    logits = contributions.sum(axis=0)
    gradient, hessian = Logistic().gradient_and_hessian(logits, train.y, train.weight)
    proposals = proposer.propose(
        rules,
        contributions,
        gradient,
        hessian,
        n_per_kind=max(48, 3 * n_added),
        with_balanced_parents=is_stalled,
    )
    candidates = [*rules, *proposals]
    outputs = np.vstack([outputs, train.outputs(proposals)])  # (n_candidates, n_rows)

    # A Newton step is weighted least squares on the working response, logits − gradient / hessian.
    scaled = outputs * np.sqrt(hessian)
    selection = Stepwise(
        gram=scaled @ scaled.T,
        ridge=equivalent_ridge(np.pad(weights, (0, len(proposals))), proposer.l2),
        target=outputs @ (hessian * logits - gradient),
        costs=np.array([proposer.cost(rule) for rule in candidates]),
        signs=np.array([required_sign(rule, proposer.monotonic) for rule in candidates]),
        n_selected=len(rules),
    )
    selection.swap(MIN_SWAP_GAIN)
    selection.add(n_added)
    selection.swap(MIN_SWAP_GAIN)
    selection.drop(limit)
    kept = [candidates[i] for i in np.flatnonzero(selection.is_selected)]
    return kept, selection.weights, outputs[selection.is_selected]
