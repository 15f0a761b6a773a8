"""A local search for the best rules within a budget of conditions."""

import math
from collections.abc import Mapping

import numpy as np

from nsdt.rules.simplify.candidates import Candidates
from nsdt.rules.simplify.pool import Pool, Term
from nsdt.rules.simplify.sample import Array, Sample
from nsdt.rules.simplify.stepwise import CONDITION_COST, Stepwise
from nsdt.rules.weights import fit_weights, gradient_and_hessian, log_loss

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
    """Return the rules with the least penalised loss among those met that fit the budget."""
    candidates = Candidates(start, pool, sample, monotonic)
    terms, logits = _fit(candidates.allowed(start), candidates, sample, l2)
    best: list[Term] = []
    best_loss = math.inf
    for size in _sizes(sum(map(len, terms)), budget):
        gradient, hessian = gradient_and_hessian(logits, sample.target, sample.weight)
        options = candidates.allowed([*terms, *candidates.near(terms, gradient, hessian)])
        stepwise = Stepwise(
            candidates.outputs(options),
            sizes=[len(term) for term in options],
            signs=[candidates.sign(term) or 0 for term in options],
            logits=logits,
            gradient=gradient,
            hessian=hessian,
            l2=l2,
        )
        selected = stepwise.select(stepwise.without_similar(list(range(len(terms)))), size)
        terms, logits = _fit([options[i] for i in selected], candidates, sample, l2)
        n_conditions = sum(map(len, terms))
        loss = log_loss(logits, sample.target, sample.weight) + CONDITION_COST * n_conditions
        if n_conditions <= budget and loss < best_loss:
            best, best_loss = terms, loss
    return best


def _sizes(start: int, budget: int) -> list[int]:
    """Return the number of conditions that each round may keep."""
    sizes = []
    while (start := int(start * SHRINK)) > budget:
        sizes.append(start)
    return [*sizes, budget, *(math.ceil(budget * factor) for factor in CYCLE * N_CYCLES)]


def _fit(
    terms: list[Term], candidates: Candidates, sample: Sample, l2: float
) -> tuple[list[Term], Array]:
    """Fit the weights. Return the terms whose weight is not 0, and the log-odds."""
    outputs = candidates.outputs([(), *terms])
    signs = [candidates.sign(term) for term in terms]
    start = np.zeros(len(outputs))
    weights = fit_weights(
        outputs, sample.target, sample.weight, start, l2=l2, signs=signs, tolerance=0.1
    )
    kept = [term for term, weight in zip(terms, weights[1:], strict=True) if weight != 0]
    return kept, weights.astype(np.float32) @ outputs
