"""How much of a table each rule covers, and how much it matters there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nsdt.objectives import Logistic, Objective
from nsdt.rules.rule import Rule, per_output
from nsdt.rules.scoring import Scorer
from nsdt.tabular.columns import Floats

if TYPE_CHECKING:  # loading a model does not wait for pandas
    import pandas as pd


def with_statistics(
    rules: Sequence[Rule],
    frame: pd.DataFrame,
    y: NDArray[Any],
    objective: Objective = Logistic(),  # noqa: B008  (it is frozen)
    exposure: Floats | None = None,
) -> tuple[Rule, ...]:
    """Return the rules described on these rows, the most important first."""
    size = np.ones(len(frame)) if exposure is None else exposure
    total, squares, covered = np.zeros((3, len(rules)))
    for _, indices, outputs in Scorer.of_truths(rules).contributions(frame):
        total[indices] += np.einsum("ij->j", outputs)
        squares[indices] += np.einsum("ij,ij->j", outputs, outputs)
    summed = np.vstack([size, objective.targets(y) * size])  # (1 + n_outputs, n_rows)
    sums = np.zeros((len(summed), len(rules)))
    crisp = Scorer.of_truths([rule.crisp() for rule in rules])
    for rows, indices, holds in crisp.contributions(frame):
        covered[indices] += np.einsum("ij->j", holds)
        sums[:, indices] += summed[:, rows] @ holds
    mean = total / len(frame)
    std = np.sqrt(np.maximum(squares / len(frame) - mean**2, 0))

    described = []
    for i, rule in enumerate(rules):
        outcome = per_output(sums[1:, i] / sums[0, i]) if covered[i] else None
        field: dict[str, Any] = {
            "positive_rate" if objective.task == "binary" else "mean_target": outcome
        }
        described.append(
            replace(
                rule,
                support=float(covered[i] / len(frame)),
                importance=float(np.linalg.norm(rule.weights) * std[i]),
                mean_output=float(mean[i]),
                **field,
            )
        )
    return tuple(sorted(described, key=lambda rule: -rule.importance))
