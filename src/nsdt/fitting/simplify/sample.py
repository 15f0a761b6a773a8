"""The rows on which rules are selected: a bounded sample, with targets smoothed by the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.fitting.glm import scale_to_effective_size
from nsdt.rules.conditions import Condition
from nsdt.rules.rule import PerOutput, Rule, used_columns, weight_matrix
from nsdt.rules.scoring import Scorer
from nsdt.table.columns import Floats
from nsdt.table.objectives import Objective

Array = NDArray[np.float32]

MAX_ROWS = 16_000
# A target is this much the model's prediction, and the rest the label. Predictions are less noisy
# than labels, so a sample is enough, and the small model agrees more often with the full one.
MODEL_SHARE = 0.75


@dataclass(frozen=True)
class Sample:
    values: dict[str, NDArray[Any]]  # by column name, as `column.read` gives them
    objective: Objective
    targets: Array  # (n_outputs, n_rows), standardized
    weight: Array  # over the dispersion, so that a penalty means the same for every objective
    total_weight: float  # the effective number of rows of the whole table

    @classmethod
    def draw(
        cls,
        intercept: PerOutput,
        rules: Sequence[Rule],
        frame: pd.DataFrame,
        y: NDArray[Any],
        weight: Floats,
        objective: Objective,
    ) -> Self:
        rows, row_weight = draw_rows(weight, MAX_ROWS)
        frame, actual = frame.iloc[rows], objective.targets(y[rows])
        if objective.n_outputs == 1:
            scores = Scorer(rules).logits(frame, intercept, out=np.empty(len(rows)))[None]
        else:
            scores = Scorer.of_truths(rules).weighted_sums(frame, weight_matrix(intercept, rules))
        total_weight = float(scale_to_effective_size(weight).sum())
        row_weight = row_weight / row_weight.sum() * total_weight
        smoothed = actual + MODEL_SHARE * (objective.inverse_link(scores) - actual)
        targets, scale = objective.standardize(smoothed, row_weight)
        # The noise is that of the actual targets, in the mean row of the whole table.
        dispersion = objective.dispersion(
            (scores - scale.offset) / scale.unit,
            objective.inverse_link((objective.link(actual) - scale.offset) / scale.unit),
            row_weight * len(rows) / len(weight),
        )
        return cls(
            values={name: column.read(frame[name]) for name, column in used_columns(rules).items()},
            objective=objective,
            targets=targets.astype(np.float32),
            weight=(row_weight / dispersion).astype(np.float32),
            total_weight=total_weight,
        )

    def loss(self, scores: Array) -> float:
        return self.objective.loss(scores, self.targets, self.weight)

    def gradient_and_hessian(self, scores: Array) -> tuple[Array, Array]:
        """Return the (n_outputs, n_rows) gradient, and one Hessian per row for all the outputs.

        With one output it is exact. With more, it bounds the row's Hessian in every direction, so
        all the classes can share one Gram matrix.
        """
        gradient, diagonal = self.objective.gradient_and_hessian(scores, self.targets, self.weight)
        return gradient, np.minimum(diagonal.sum(axis=0), 2 * diagonal.max(axis=0))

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
