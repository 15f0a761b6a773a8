"""New weights for the conditions as they stand."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from nsdt.rules.rule import Rule
from nsdt.rules.scoring import Scorer
from nsdt.rules.weights import fit_weights, required_sign, scale_to_effective_size
from nsdt.tabular.columns import Floats

if TYPE_CHECKING:  # loading a model does not wait for pandas
    import pandas as pd

DECIMALS = 2  # as printed


class Refitting(BaseModel):
    """What a model keeps of its fit, so that new weights are found the same way."""

    model_config = ConfigDict(defer_build=True, frozen=True)

    l2: float = Field(default=1.0, gt=0, allow_inf_nan=False)
    l2_per_row: float = Field(default=0.0, ge=0, allow_inf_nan=False)  # added to l2
    class_ratio: float = Field(default=1.0, gt=0, allow_inf_nan=False)  # of the class weights
    monotonic: dict[str, Literal[-1, 1]] = {}
    has_sample_weight: bool = False  # then a refit without weights gets a warning


def refit(
    intercept: float,
    rules: Sequence[Rule],
    frame: pd.DataFrame,
    y: NDArray[Any],
    weight: Floats,
    *,
    l2: float,
    monotonic: Mapping[str, int],
) -> tuple[float, list[Rule]]:
    """Return the intercept and the rules, with weights rounded as they print; those of 0 go."""
    outputs = np.ones((1 + len(rules), len(frame)), dtype=np.float32)
    for rows, indices, products in Scorer.of_truths(rules).contributions(frame):
        outputs[1 + indices, rows] = products.T
    start = np.array([intercept, *(rule.weight for rule in rules)])
    signs = [required_sign(rule.conditions, monotonic) for rule in rules]
    y, weight = y.astype(np.float32), scale_to_effective_size(weight).astype(np.float32)
    exact = fit_weights(outputs, y, weight, start, l2=l2, signs=signs, tolerance=0.01)
    weights = exact[1:].round(DECIMALS)
    shift = (exact[1:] - weights) @ outputs[1:].mean(axis=1)  # what rounding took from the mean
    refitted = [replace(r, weight=w) for r, w in zip(rules, weights.tolist(), strict=True) if w]
    return round(float(exact[0] + shift), DECIMALS), refitted
