"""A local search for the best rules within a budget of conditions."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from nsdt.fitting.glm import fit_weights
from nsdt.fitting.simplify.candidates import Candidates
from nsdt.fitting.simplify.pool import Pool, Term
from nsdt.fitting.simplify.sample import Array, Sample
from nsdt.fitting.simplify.stepwise import Stepwise
from nsdt.rules.conditions import Condition, LevelSet, LevelTable, required_sign

CONDITION_PENALTY = 1.0  # in log-likelihood, as in AIC
LEVEL_PENALTY = 1e-5  # in mean loss per row, for each listed level: a long set is hard to read

SHRINK = 0.88  # of the size, per round, on the way down to the budget
# Then the size, as a multiple of the budget, goes up and down to get out of local optima.
CYCLE = (1.15, 1.3, 1.15, 1.05, 1.0, 1.0)
N_CYCLES = 3


def search(
    start: list[Term],
    pool: Pool,
    sample: Sample,
    budget: int,
    *,
    l2: float,
    monotonic: Mapping[str, int],
) -> list[Term]:
    """Return the rules with the least penalized loss among those met that fit the budget."""
    candidates = Candidates(start, pool, sample, monotonic)
    terms, scores = _fit(candidates.allowed(start), candidates, sample, l2)
    best: list[Term] = []
    best_loss = math.inf
    for size in _sizes(sum(map(len, terms)), budget):
        gradient, hessian = sample.gradient_and_hessian(scores)
        options = candidates.allowed([*terms, *candidates.near(terms, gradient, hessian)])
        stepwise = Stepwise(
            candidates.outputs(options),
            sizes=[len(term) for term in options],
            penalties=[_penalty(term, pool, sample) for term in options],
            signs=[candidates.sign(term) or 0 for term in options],
            scores=scores,
            gradient=gradient,
            hessian=hessian,
            l2=l2,
        )
        current = stepwise.without_similar(list(range(len(terms))))
        selected = [options[i] for i in stepwise.select(current, size)]
        del stepwise  # frees the outputs before the next round makes its own
        terms, scores = _fit(selected, candidates, sample, l2)
        loss = sample.loss(scores)
        loss += sum(_penalty(term, pool, sample) for term in terms)
        if sum(map(len, terms)) <= budget and loss < best_loss:
            best, best_loss = terms, loss
    return best


def penalized_loss(
    terms: list[Term], pool: Pool, sample: Sample, l2: float, monotonic: Mapping[str, int]
) -> float:
    """Return what the search minimizes, for any number of rules."""
    outputs = np.ones((1 + len(terms), len(sample.weight)), dtype=np.float32)
    for output, term in zip(outputs[1:], terms, strict=True):
        for condition in pool.conditions_of(term):
            output *= sample.truth(condition)
    signs = [required_sign(pool.conditions_of(term), monotonic) for term in terms]
    scores = _weights(outputs, signs, sample, l2).T @ outputs
    penalty = sum(_penalty(term, pool, sample) for term in terms)
    return sample.loss(scores) + penalty


def _sizes(start: int, budget: int) -> list[int]:
    """Return the number of conditions that each round may keep."""
    sizes = []
    size = int(start * SHRINK)
    while size > budget:
        sizes.append(size)
        size = int(size * SHRINK)
    return [*sizes, budget, *(math.ceil(budget * factor) for factor in CYCLE * N_CYCLES)]


def _penalty(term: Term, pool: Pool, sample: Sample) -> float:
    n_levels = sum(map(_n_listed_levels, pool.conditions_of(term)))
    return CONDITION_PENALTY * len(term) + LEVEL_PENALTY * n_levels * sample.total_weight


def _n_listed_levels(condition: Condition) -> int:
    if isinstance(condition, LevelSet):
        return len(condition.levels)
    if isinstance(condition, LevelTable):
        n_inside = int((condition.table[:-2] > 0.5).sum())
        return min(n_inside, len(condition.truths) - n_inside)
    return 0


def _fit(
    terms: list[Term], candidates: Candidates, sample: Sample, l2: float
) -> tuple[list[Term], Array]:
    """Fit the weights. Return the terms whose weight is not 0, and the scores."""
    outputs = candidates.outputs([(), *terms])
    weights = _weights(outputs, [candidates.sign(term) for term in terms], sample, l2)
    kept = [term for term, weight in zip(terms, weights[1:], strict=True) if weight.any()]
    return kept, weights.T @ outputs


def _weights(outputs: Array, signs: Sequence[int | None], sample: Sample, l2: float) -> Array:
    start = np.zeros((len(outputs), sample.objective.n_outputs))
    weights = fit_weights(
        outputs,
        sample.targets,
        sample.weight,
        start,
        objective=sample.objective,
        l2=l2,
        signs=signs,
        tolerance=0.1,
    )
    return weights.astype(np.float32)
