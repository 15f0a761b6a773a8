"""Checking the rows on which a fitted model is refitted or simplified, and running either."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.rules.refit import Refitting, refit
from nsdt.rules.rule import Rule
from nsdt.tabular.columns import Floats
from nsdt.tabular.frames import check_sample_weight

if TYPE_CHECKING:  # loading a model does not import pandas
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Labelled:
    """The rows whose weight is not 0, and the settings to fit them with."""

    frame: pd.DataFrame
    is_positive: NDArray[np.bool_]
    weight: Floats  # the sample weight times the class weight
    refitting: Refitting

    @classmethod
    def check(
        cls, frame: pd.DataFrame, y: Any, sample_weight: Any, labels: Sequence[Any], how: Refitting
    ) -> Self:
        given, weight = np.asarray(y), check_sample_weight(sample_weight, len(frame))
        is_kept = weight > 0
        if given.shape != (len(frame),) or set(given[is_kept].tolist()) != set(labels):
            raise InputError(f"refitting needs a label per row, and both of {list(labels)}")
        if how.has_sample_weight and sample_weight is None:
            warnings.warn(
                "the model was fitted with sample weights, and these rows have none, so its "
                "probabilities will change; give sample_weight (--sample-weight in a command)",
                stacklevel=4,
            )
        if not is_kept.all():
            frame, given, weight = frame[is_kept], given[is_kept], weight[is_kept]
        is_positive = np.asarray(given == labels[1], dtype=bool)
        how = how.model_copy(update={"has_sample_weight": bool(weight.min() < weight.max())})
        return cls(frame, is_positive, weight * np.where(is_positive, how.class_ratio, 1.0), how)

    def penalties(self) -> dict[str, Any]:
        how = self.refitting
        return {"l2": how.l2 + how.l2_per_row * len(self.frame), "monotonic": how.monotonic}


def without_rules(rules: Sequence[Rule], numbers: Collection[int]) -> list[Rule]:
    """Leave out the rules with these numbers, which start at 1."""
    if unknown := [number for number in numbers if number not in range(1, len(rules) + 1)]:
        known = f"they run from 1 to {len(rules)}" if rules else "the model has none"
        raise InputError(f"there is no rule {unknown[0]!r}; {known}")
    return [rule for number, rule in enumerate(rules, start=1) if number not in numbers]


def refitted(intercept: float, rules: Sequence[Rule], rows: Labelled) -> tuple[float, list[Rule]]:
    return refit(intercept, rules, rows.frame, rows.is_positive, rows.weight, **rows.penalties())


def simplified(
    intercept: float, rules: Sequence[Rule], rows: Labelled, max_total_conditions: int
) -> tuple[float, list[Rule]]:
    from nsdt.rules.simplify import simplify

    return simplify(
        intercept,
        rules,
        rows.frame,
        rows.is_positive,
        rows.weight,
        max_total_conditions=max_total_conditions,
        **rows.penalties(),
    )
