"""Checking the rows on which a fitted model is refitted or simplified, and running either."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.objectives import Objective
from nsdt.rules.refit import Refitting, refit
from nsdt.rules.rule import PerOutput, Rule
from nsdt.rules.targets import check_amounts, check_exposure, class_indices
from nsdt.tabular.columns import Floats
from nsdt.tabular.frames import check_sample_weight

if TYPE_CHECKING:  # loading a model does not import pandas
    import pandas as pd

    from nsdt.rules.ruleset import RuleSet


@dataclass(frozen=True, eq=False)
class Labelled:
    """The rows whose weight is not 0, and the settings to fit them with."""

    frame: pd.DataFrame
    y: NDArray[Any]  # the index of a class, or an amount per unit of exposure
    weight: Floats  # the sample weight times the class weight or the exposure
    exposure: Floats
    objective: Objective
    refitting: Refitting

    @classmethod
    def check(
        cls, model: RuleSet, frame: pd.DataFrame, y: Any, sample_weight: Any, exposure: Any
    ) -> Self:
        how, weight = model.refitting, check_sample_weight(sample_weight, len(frame))
        if how.has_sample_weight and sample_weight is None:
            warnings.warn(
                "the model was fitted with sample weights, and these rows have none, so its "
                "predictions will change; give sample_weight (--sample-weight in a command)",
                stacklevel=4,
            )
        if (exposure is None) != (model.exposure is None):
            fitted, way_out = ("with", "give it") if model.exposure else ("without", "leave it out")
            raise InputError(f"the model was fitted {fitted} exposure; {way_out} here too")
        given, size = np.asarray(y), check_exposure(exposure, len(frame), model.objective)
        if given.shape != (len(frame),):
            raise InputError(f"refitting needs a label per row, but y has shape {given.shape}")
        if not (is_kept := weight > 0).all():
            frame, given, weight, size = (part[is_kept] for part in (frame, given, weight, size))
        changes = {"has_sample_weight": bool(weight.min() < weight.max()), "has_teacher": False}
        how = how.model_copy(update=changes)
        if not model.labels:
            rates = check_amounts(given, model.objective, "y") / size
            return cls(frame, rates, weight * size, size, model.objective, how)
        if set(given.tolist()) != set(model.labels):
            every = "both" if len(model.labels) == 2 else "all"
            raise InputError(
                f"refitting needs a label per row, and {every} of {list(model.labels)}"
            )
        classes = class_indices(given, model.labels)
        weight = weight * np.array(how.class_weights or [1.0] * len(model.labels))[classes]
        return cls(frame, classes, weight, size, model.objective, how)

    def penalties(self) -> dict[str, Any]:
        how = self.refitting
        return {"l2": how.l2 + how.l2_per_row * len(self.frame), "monotonic": how.monotonic}


def without_rules(rules: Sequence[Rule], numbers: Collection[int]) -> list[Rule]:
    """Leave out the rules with these numbers, which start at 1."""
    if unknown := [number for number in numbers if number not in range(1, len(rules) + 1)]:
        known = f"they run from 1 to {len(rules)}" if rules else "the model has none"
        raise InputError(f"there is no rule {unknown[0]!r}; {known}")
    return [rule for number, rule in enumerate(rules, start=1) if number not in numbers]


def refitted(
    intercept: PerOutput, rules: Sequence[Rule], rows: Labelled
) -> tuple[PerOutput, list[Rule]]:
    return refit(
        intercept,
        rules,
        rows.frame,
        rows.y,
        rows.weight,
        objective=rows.objective,
        **rows.penalties(),
    )


def simplified(
    intercept: PerOutput, rules: Sequence[Rule], rows: Labelled, max_total_conditions: int
) -> tuple[PerOutput, list[Rule]]:
    from nsdt.rules.simplify import simplify

    return simplify(
        intercept,
        rules,
        rows.frame,
        rows.y,
        rows.weight,
        objective=rows.objective,
        max_total_conditions=max_total_conditions,
        **rows.penalties(),
    )
