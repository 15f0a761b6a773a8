"""New weights for the conditions as they stand."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from nsdt.objectives import Objective, Scale
from nsdt.rules.rule import PerOutput, Rule, per_output, weight_matrix
from nsdt.rules.scoring import Scorer
from nsdt.rules.weights import fit_weights, required_sign, scale_to_effective_size
from nsdt.tabular.columns import Floats

if TYPE_CHECKING:  # loading a model does not wait for pandas
    import pandas as pd

DECIMALS = 2  # as printed
MAX_DISPERSION_UPDATES = 4


class Refitting(BaseModel):
    """What a model keeps of its fit, so that new weights are found the same way."""

    model_config = ConfigDict(defer_build=True, frozen=True)

    l2: float = Field(default=1.0, gt=0, allow_inf_nan=False)
    l2_per_row: float = Field(default=0.0, ge=0, allow_inf_nan=False)  # added to l2
    class_weights: tuple[Annotated[float, Field(gt=0, allow_inf_nan=False)], ...] = ()  # or equal
    monotonic: dict[str, Literal[-1, 1]] = {}
    no_interaction: tuple[str, ...] = ()  # columns that share no rule with another
    has_sample_weight: bool = False  # then a refit without weights gets a warning
    has_teacher: bool = False  # the fit followed a teacher's predictions; a refit follows y


def refit(
    intercept: PerOutput,
    rules: Sequence[Rule],
    frame: pd.DataFrame,
    y: NDArray[Any],
    weight: Floats,
    *,
    objective: Objective,
    l2: float,
    monotonic: Mapping[str, int],
) -> tuple[PerOutput, list[Rule]]:
    """Return the intercept and the rules, with weights rounded as they print; those of 0 go."""
    outputs = Scorer.of_truths(rules).outputs(frame)
    signs = [required_sign(rule.conditions, monotonic) for rule in rules]
    targets, scale = objective.standardize(objective.targets(y), weight)
    targets, weight = targets.astype(np.float32), scale_to_effective_size(weight).astype(np.float32)

    # The old weights may suit other rows or rules, so they are the start only if they fit better.
    old, constant = weight_matrix(intercept, rules), np.zeros((len(outputs), objective.n_outputs))
    old[0] -= scale.offset
    constant[0] = objective.constant(targets, weight)
    weights = min(
        (old / scale.unit, constant), key=lambda w: objective.loss(w.T @ outputs, targets, weight)
    )
    dispersion = math.inf
    for _ in range(MAX_DISPERSION_UPDATES):
        previous, dispersion = (
            dispersion,
            objective.dispersion(weights.T @ outputs, targets, weight),
        )
        if dispersion > 0.9 * previous:
            break
        weights = fit_weights(
            outputs,
            targets,
            weight / np.float32(dispersion),
            weights,
            objective=objective,
            l2=l2,
            signs=signs,
            tolerance=0.01,
        )
    return with_rounded_weights(rules, weights, outputs.mean(axis=1), scale)


def with_rounded_weights(
    rules: Sequence[Rule], standardized: Floats, mean_outputs: Floats, scale: Scale
) -> tuple[PerOutput, list[Rule]]:
    """Return the intercept and the rules in the target's units, without those of weight 0.

    Weights keep three significant digits of the scale: two decimals of log-odds or of a log, and
    tens if the target's standard deviation is 4,000.
    """
    decimals = DECIMALS - math.floor(math.log10(scale.unit))

    def rounded(values: Floats) -> Floats:  # Python's round gives the float that prints shortest
        return np.array([round(value, decimals) + 0.0 for value in values.tolist()])

    exact = standardized * scale.unit
    weights = np.array([rounded(row) for row in exact])
    shift = mean_outputs[1:] @ (exact - weights)[1:]  # what rounding took from the mean
    pairs = zip(rules, weights[1:], strict=True)
    kept = [replace(rule, weight=per_output(weight)) for rule, weight in pairs if weight.any()]
    return per_output(rounded(scale.offset + exact[0] + shift)), kept
