"""The steps of a simplification, in order."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from nsdt.errors import InputError
from nsdt.fitting.glm import scale_to_effective_size
from nsdt.fitting.refit import balanced, redescribed, training_rows, with_new_weights
from nsdt.fitting.simplify.merge import merge_duplicates
from nsdt.fitting.simplify.pool import Pool
from nsdt.fitting.simplify.prune import prune
from nsdt.fitting.simplify.sample import Sample, draw_rows
from nsdt.fitting.simplify.search import penalized_loss, search
from nsdt.rules.model import Model
from nsdt.rules.rule import Rule, per_output
from nsdt.table.rows import Rows

MAX_SEARCH_CONDITIONS = 300  # bounds the search's time and memory
START_FACTOR = 3  # the search starts from this many times the budget
MAX_REFIT_CELLS = 30_000_000  # rules × rows


def simplified(
    model: Model, X: Any, y: Any, max_total_conditions: int, sample_weight: Any, exposure: Any
) -> Model:
    """Return the model with at most `max_total_conditions` conditions.

    Each new rule is a part of an old one, in which a condition may be negated. A model that is
    already small enough only loses its exact duplicates and constant conditions, so its scores
    do not change.
    """
    rows = training_rows(model, X, y, sample_weight, exposure)
    return redescribed(_shrunk(model, rows, max_total_conditions), rows)


def _shrunk(model: Model, rows: Rows, max_total_conditions: int) -> Model:
    objective, weight, monotonic = model.objective, rows.weight, model.refitting.monotonic
    l2 = model.refitting.l2 + model.refitting.l2_per_row * len(rows)
    budget = max_total_conditions
    if isinstance(budget, bool) or not isinstance(budget, Integral) or budget < 1:
        raise InputError(f"max_total_conditions must be a whole number from 1 up, not {budget!r}")
    is_small_enough = sum(len(rule.conditions) for rule in model) <= budget
    intercept, rules = merge_duplicates(model.intercept, model.rules)
    if is_small_enough:
        return replace(model, intercept=intercept, rules=tuple(rules))

    sample = Sample.draw(intercept, rules, rows.frame, rows.y, weight, objective)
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
    drawn, row_weight = draw_rows(weight, MAX_REFIT_CELLS // (1 + len(shortened)))
    l2 *= scale_to_effective_size(row_weight).sum() / scale_to_effective_size(weight).sum()
    # The drawn weights include the exposure and the class weights.
    target = replace(rows.target, class_weights=())
    some = Rows(rows.frame.iloc[drawn], target, rows.y[drawn], row_weight)
    return balanced(
        with_new_weights(replace(model, intercept=zero, rules=tuple(shortened)), some, l2), rows
    )
