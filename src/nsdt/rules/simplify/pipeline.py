"""The steps of a simplification, in order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.objectives import Objective
from nsdt.rules.refit import refit
from nsdt.rules.rule import PerOutput, Rule, per_output
from nsdt.rules.simplify.merge import merge_duplicates
from nsdt.rules.simplify.pool import Pool
from nsdt.rules.simplify.prune import prune
from nsdt.rules.simplify.sample import Sample, draw_rows
from nsdt.rules.simplify.search import penalized_loss, search
from nsdt.rules.weights import scale_to_effective_size
from nsdt.tabular.columns import Floats

if TYPE_CHECKING:  # loading a model does not wait for pandas
    import pandas as pd

MAX_SEARCH_CONDITIONS = 300  # bounds the search's time and memory
START_FACTOR = 3  # the search starts from this many times the budget
MAX_REFIT_CELLS = 30_000_000  # rules × rows


def simplify(
    intercept: PerOutput,
    rules: Sequence[Rule],
    frame: pd.DataFrame,
    y: NDArray[Any],
    weight: Floats,
    *,
    objective: Objective,
    max_total_conditions: int,
    l2: float,
    monotonic: Mapping[str, int],
) -> tuple[PerOutput, list[Rule]]:
    """Return the intercept and rules of a model with at most `max_total_conditions` conditions.

    Each new rule is a part of one of `rules`, in which a condition may be negated. A model that is
    already small enough only loses its exact duplicates and constant conditions, so its scores
    do not change.

    Parameters
    ----------
    intercept, rules
        The model to shrink.
    frame : DataFrame of shape (n_rows, n_columns)
        Training rows.
    y : ndarray of shape (n_rows,)
        The indices of their classes, or their amounts per unit of exposure.
    weight : ndarray of shape (n_rows,)
        Their sample weights times their class weights or exposure.
    objective : Objective
        The model's.
    max_total_conditions : int
        The budget. A condition counts once for each rule that has it.
    l2 : float
        The penalty on the rules' weights, as in `refit`.
    monotonic : mapping of str to int
        1 for a column that may only raise the score, -1 for one that may only lower it.
    """
    budget = max_total_conditions
    if isinstance(budget, bool) or not isinstance(budget, Integral) or budget < 1:
        raise InputError(f"max_total_conditions must be a whole number from 1 up, not {budget!r}")
    is_small_enough = sum(len(rule.conditions) for rule in rules) <= budget
    intercept, rules = merge_duplicates(intercept, rules)
    if is_small_enough:
        return intercept, rules

    sample = Sample.draw(intercept, rules, frame, y, weight, objective)
    pool = Pool(rules, sample)
    start = prune(pool, sample, min(START_FACTOR * budget, MAX_SEARCH_CONDITIONS))
    search_budget = min(budget, MAX_SEARCH_CONDITIONS)
    selected = search(start, pool, sample, search_budget, l2=l2, monotonic=monotonic)
    if budget > MAX_SEARCH_CONDITIONS:
        # Pruning alone can use the whole budget, but the search's fewer rules are often better.
        pruned = [term for term in prune(pool, sample, budget) if pool.is_readable(term)]
        selected = min(
            selected, pruned, key=lambda terms: penalized_loss(terms, pool, sample, l2, monotonic)
        )

    # The weights start at 0, where Newton's method is safe whatever the rules are.
    zero = per_output(np.zeros(objective.n_outputs))
    shortened = [Rule(zero, pool.conditions_of(term)) for term in selected]
    rows, row_weight = draw_rows(weight, MAX_REFIT_CELLS // (1 + len(shortened)))
    l2 *= scale_to_effective_size(row_weight).sum() / scale_to_effective_size(weight).sum()
    return refit(
        zero,
        shortened,
        frame.iloc[rows],
        y[rows],
        row_weight,
        objective=objective,
        l2=l2,
        monotonic=monotonic,
    )
