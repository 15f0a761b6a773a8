"""Intervals for the effects of ramp rules, from refits to the labels of reweighted rows.

The search puts knots and joint rules where the noise favours them, so refits of the same rules
would give too narrow intervals. They use knots at fixed quantiles instead, and keep only those of
the model's segments and joint rules that are clearly significant. Level groups are taken as given.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from nsdt.fitting.ramp.fit import Fitter
from nsdt.fitting.sample import Array, Sample, Term
from nsdt.fitting.stepwise import Options, Stepwise
from nsdt.rules.card import by_column, curve
from nsdt.rules.conditions import MissingTest, Ramp
from nsdt.rules.model import Model
from nsdt.rules.rule import Rule
from nsdt.rules.statistics import with_intervals
from nsdt.table.columns import Column, NumericColumn

LEVEL = 0.9
N_REFITS = 80
SLIGHT_L2 = 0.05  # keeps a weight finite where the classes separate
MIN_GAIN = 18.0  # in deviance, for each output


def with_refitted_intervals(model: Model, frame: pd.DataFrame, fitter: Fitter) -> Model:
    """Return the fitter's model of this frame, with an interval for each effect."""
    labels = replace(fitter.labels, values=model.read(frame).take(fitter.positions).values)
    own, joint = by_column(model)
    printed = [rule.conditions for rule in model]
    fixed: list[Term] = [term for term in printed if len(term) == 1 and term[0].kind != "ramp"]
    for name, rules in own.items():
        if (column := next(iter(rules.values())).conditions[0].column).type == "numeric":
            fixed += [t for t in _even_curve(column, labels.values[name]) if t not in fixed]
    terms = _with_significant(labels, fixed, [term for term in printed if term not in fixed])
    column_refits = _refits(labels, terms, fitter)
    joint_refits = _refits(labels, printed, fitter) if joint else np.empty(0)

    def column_bounds(column: Column, values: Array, base: Any) -> tuple[Array, Array]:
        points, truths = np.append(values, base), np.zeros((len(values) + 1, len(terms)))
        for number, (condition, *others) in enumerate(terms):
            if not others and condition.column.name == column.name:
                truths[:, number] = condition.truth(points)
        effects = curve(model, column.name, points)
        return _bounds((truths[:-1] - truths[-1]) @ column_refits, effects[:-1] - effects[-1])

    def joint_bounds(rule: Rule) -> tuple[Array, Array]:
        return _bounds(joint_refits[:, printed.index(rule.conditions)], rule.weights)

    return with_intervals(model, LEVEL, column_bounds, joint_bounds)


def _even_curve(column: NumericColumn, values: Array) -> Iterator[Term]:
    """Yield segments between quantiles. Their number grows as a spline's should, with n^(1/5)."""
    amounts = values[np.isfinite(values) & ~np.isin(values, column.special)]
    levels = np.linspace(0.001, 0.999, 2 + int(1.3 * len(amounts) ** 0.2))
    knots = np.unique(np.quantile(amounts, levels, method="nearest")) if len(amounts) else amounts
    for low, high in pairwise(knots.tolist()):
        yield (Ramp(column, "above", low, high, 0).with_usual_for_missing(),)
    if np.isnan(values).any():
        yield (MissingTest(column, 1),)


def _with_significant(labels: Sample, fixed: list[Term], others: list[Term]) -> list[Term]:
    terms = [*fixed, *others]
    scores = labels.scores(labels.fit(terms, SLIGHT_L2, {}))
    labels, ones = labels.over(labels.remaining_noise(scores)), np.ones(len(terms), dtype=int)
    costs = MIN_GAIN * len(scores) * ones
    options = Options(labels.outputs(terms), costs, ones, 0 * ones, 0, 1, n_fixed=len(fixed))
    stepwise = Stepwise(options, scores, *labels.derivatives(scores), SLIGHT_L2)
    return [terms[number] for number in stepwise.select(list(range(len(terms))), len(terms))]


def _refits(labels: Sample, terms: list[Term], fitter: Fitter) -> Array:
    """Return (1 + N_REFITS, n_terms, n_outputs) weights: on the rows, then on reweighted rows."""
    groups = fitter.rows.groups  # the rows of a group are reweighted together
    units = np.arange(len(labels)) if groups is None else groups
    weights = [labels.fit(terms, SLIGHT_L2, {}).weights]
    for _ in range(N_REFITS):
        factors = fitter.rng.exponential(size=units.max() + 1)[units].astype(labels.weight.dtype)
        reweighted = replace(labels, weight=labels.weight * factors)
        weights.append(reweighted.fit(terms, SLIGHT_L2, {}, weights[0]).weights)
        fitter.on_step()
    return np.array(weights)[:, 1:] * fitter.scale.unit


def _bounds(refits: Array, printed: Array) -> tuple[Array, Array]:
    """Return a normal interval around the first refit, widened to hold the printed effect."""
    if refits.shape[-1] > 1:  # adding one number to every class's score changes nothing
        refits = refits + (printed - refits).mean(axis=-1, keepdims=True)
    reach = NormalDist().inv_cdf(0.5 + LEVEL / 2) * refits[1:].std(axis=0, ddof=1)
    return np.minimum(refits[0] - reach, printed), np.maximum(refits[0] + reach, printed)
