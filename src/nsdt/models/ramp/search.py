"""The greedy search for ramp rules: each round adds, swaps and drops rules."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from nsdt.fitting.glm import equivalent_ridge, fit_weights, weighted_grams
from nsdt.models.ramp.binned import BinnedCondition, BinnedRows, BinnedRule
from nsdt.models.ramp.proposals import Proposer
from nsdt.models.ramp.sample import Array, Conditions, scores_of
from nsdt.models.ramp.stepwise import Stepwise
from nsdt.rules.conditions import SpecialTest

N_EXTRA_RULES = 16  # grown past `max_rules` and dropped again, as a rule's gain depends on the rest
SHRINK_FACTOR = 0.85  # the fraction of rules that a round keeps on the way back to `max_rules`
N_FINAL_ROUNDS = 10  # rounds without growth at `max_rules`, before the search ends
MIN_ADDED = 6  # the rules that a round may add, or a quarter of the model if that is more
MIN_PROPOSALS = 40  # of each kind
PATIENCE = 4  # rounds in a row whose validation loss is not near the best
MAX_STALLED_RULES = 8  # a search that stalls with fewer rules looks for XOR-like interactions
MIN_SWAP_GAIN = 0.5  # in deviance


class Model(NamedTuple):
    rules: list[Conditions]
    weights: Array  # (1 + n_rules, n_outputs), from the intercept on


def search(
    proposer: Proposer, val: BinnedRows | None, tolerance: float, on_round: Callable[[], Any]
) -> Model:
    """Return the model of the last round whose loss on `val` is near the best, or the very last."""
    models, val_losses, kept = [], [], 0
    for rules, weights in _rounds(proposer):
        models.append(Model([tuple(c.condition for c in rule) for rule in rules[1:]], weights))
        on_round()
        if val is None:
            kept = len(models) - 1
            continue
        val_losses.append(val.sample.loss(scores_of(weights, val.outputs(rules))))
        val.forget_all_but(rules)
        gains = val_losses[0] - np.array(val_losses)  # over the first round, which found no rule
        if gains[-1] >= (1 - tolerance) * gains.max():
            kept = len(models) - 1
        if len(models) - kept > PATIENCE:
            break
    return models[kept]


def _rounds(proposer: Proposer) -> Iterator[tuple[list[BinnedRule], Array]]:
    """Grow past `max_rules` and shrink back, yielding each model with at most `max_rules` rules."""
    train, sample, max_rules = proposer.train, proposer.train.sample, proposer.constraints.max_rules
    rules: list[BinnedRule] = [(), *_special_rules(train)]  # the first rule is the intercept
    n_fixed, outputs = len(rules), train.outputs(rules)
    weights = np.zeros((n_fixed, sample.objective.n_outputs))
    weights[0] = sample.objective.constant(sample.targets, sample.weight)
    limit = max_rules + min(max_rules, N_EXTRA_RULES)
    n_final_rounds, is_stalled = 0, False
    while True:
        weights = fit_weights(
            outputs,
            sample.targets,
            sample.weight,
            weights,
            objective=sample.objective,
            l2=proposer.l2,
            signs=[proposer.sign(rule) for rule in rules[1:]],
            tolerance=max(5.0, sample.weight.sum() / 2000),
        )
        if len(rules) - 1 <= max_rules:
            yield rules, weights
            if n_final_rounds >= N_FINAL_ROUNDS:
                return
        n_before = len(rules)
        selection, candidates, outputs = _candidates(
            proposer, rules, weights, outputs, is_stalled, n_fixed
        )
        selection.swap(MIN_SWAP_GAIN)
        selection.add(_n_added(rules))
        selection.swap(MIN_SWAP_GAIN)
        selection.drop(limit)
        rules = [candidates[i] for i in np.flatnonzero(selection.is_selected)]
        weights, outputs = selection.weights, outputs[selection.is_selected]
        train.forget_all_but(rules)

        has_grown = len(rules) > n_before
        is_stalled = not has_grown and n_before - n_fixed < min(limit, MAX_STALLED_RULES)
        if not has_grown:
            if limit == max_rules:
                n_final_rounds += 1
            limit = max(max_rules, int(SHRINK_FACTOR * (len(rules) - 1)))


def _n_added(rules: list[BinnedRule]) -> int:
    return max(MIN_ADDED, len(rules) // 4)


def _special_rules(train: BinnedRows) -> list[BinnedRule]:
    tests = [
        (SpecialTest(column, value), index)
        for index, column in enumerate(train.columns)
        if column.type == "numeric"
        for value in column.special
    ]
    return [(BinnedCondition(test, index, test.table.astype(np.float32)),) for test, index in tests]


def _candidates(
    proposer: Proposer,
    rules: list[BinnedRule],
    weights: Array,
    rule_outputs: Array,
    is_stalled: bool,
    n_fixed: int,
) -> tuple[Stepwise, list[BinnedRule], Array]:
    """Set up the selection among the rules and new proposals. Return it, them and their outputs."""
    sample, scores = proposer.train.sample, scores_of(weights, rule_outputs)
    gradient, hessian = sample.derivatives(scores)
    proposals = proposer.propose(
        rules,
        weights,
        rule_outputs,
        gradient,
        hessian,
        n_per_kind=max(MIN_PROPOSALS, 2 * _n_added(rules)),
        with_balanced_parents=is_stalled,
    )
    candidates = [*rules, *proposals]
    outputs = np.empty((len(candidates), len(sample)), dtype=np.float32)
    outputs[: len(rules)] = rule_outputs
    proposer.train.outputs(proposals, out=outputs[len(rules) :])

    # A Newton step is weighted least squares on the working response, scores − gradient / hessian.
    selection = Stepwise(
        grams=weighted_grams(outputs, hessian),
        ridge=equivalent_ridge(np.pad(weights, [(0, len(proposals)), (0, 0)]), proposer.l2).T,
        target=(hessian * scores - gradient) @ outputs.T,
        costs=np.array([proposer.cost(rule) for rule in candidates]),
        signs=np.array([proposer.sign(rule) for rule in candidates]),
        n_selected=len(rules),
        n_fixed=n_fixed,
    )
    return selection, candidates, outputs
