"""The rows on which rules are selected: a bounded sample, with targets smoothed by the model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from nsdt.objectives import Logistic
from nsdt.rules.conditions import Condition
from nsdt.rules.rule import Rule, used_columns
from nsdt.rules.scoring import Scorer
from nsdt.rules.weights import scale_to_effective_size
from nsdt.tabular.columns import Floats

if TYPE_CHECKING:  # loading a model does not wait for pandas
    import pandas as pd

Array = NDArray[np.float32]

MAX_ROWS = 16_000
# A target is this much the model's prediction, and the rest the label. Predictions are less noisy
# than labels, so a sample is enough, and the small model agrees more often with the full one.
MODEL_SHARE = 0.75


@dataclass(frozen=True)
class Sample:
    values: dict[str, NDArray[Any]]  # by column name, as `column.read` gives them
    target: Array
    weight: Array
    total_weight: float  # the effective number of rows of the whole table

    @classmethod
    def draw(
        cls,
        intercept: float,
        rules: Sequence[Rule],
        frame: pd.DataFrame,
        y: NDArray[Any],
        weight: Floats,
    ) -> Self:
        rows, row_weight = draw_rows(weight, MAX_ROWS)
        frame, labels = frame.iloc[rows], y[rows].astype(float)
        logits = Scorer(rules).logits(frame, intercept, out=np.empty(len(rows)))
        errors, _ = Logistic().gradient_and_hessian(logits, labels, np.ones(len(rows)))
        total_weight = float(scale_to_effective_size(weight).sum())
        return cls(
            values={name: column.read(frame[name]) for name, column in used_columns(rules).items()},
            target=(labels + MODEL_SHARE * errors).astype(np.float32),
            weight=(row_weight / row_weight.sum() * total_weight).astype(np.float32),
            total_weight=total_weight,
        )

    def truth(self, condition: Condition) -> Array:
        return condition.truth(self.values[condition.column.name]).astype(np.float32)


def draw_rows(weight: Floats, max_rows: int) -> tuple[NDArray[np.intp], Floats]:
    """Return at most `max_rows` rows and their weights, drawn in proportion to `weight`."""
    rows = np.flatnonzero(weight)
    if len(rows) <= max_rows:
        return rows, weight[rows]
    # One draw from each of `max_rows` equal slices of the total weight.
    cumulative = np.cumsum(weight[rows], dtype=np.float64)
    shares = (np.arange(max_rows) + np.random.default_rng(0).random(max_rows)) / max_rows
    drawn, counts = np.unique(cumulative.searchsorted(shares * cumulative[-1]), return_counts=True)
    return rows[drawn], counts.astype(float)
