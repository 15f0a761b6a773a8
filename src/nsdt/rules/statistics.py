"""How much of a table each rule covers, and how much it matters there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nsdt.rules.rule import Rule
from nsdt.rules.scoring import Scorer

if TYPE_CHECKING:  # loading a model does not wait for pandas
    import pandas as pd


def with_statistics(
    rules: Sequence[Rule], frame: pd.DataFrame, is_positive: NDArray[Any]
) -> tuple[Rule, ...]:
    """Return the rules described on these rows, the most important first."""
    total, squares, covered, positives = np.zeros((4, len(rules)))
    for _, indices, outputs in Scorer.of_truths(rules).contributions(frame):
        total[indices] += np.einsum("ij->j", outputs)
        squares[indices] += np.einsum("ij,ij->j", outputs, outputs)
    crisp = Scorer.of_truths([rule.crisp() for rule in rules])
    for rows, indices, holds in crisp.contributions(frame):
        covered[indices] += np.einsum("ij->j", holds)
        positives[indices] += is_positive[rows].astype(float) @ holds
    mean = total / len(frame)
    std = np.sqrt(np.maximum(squares / len(frame) - mean**2, 0))
    described = [
        replace(
            rule,
            support=float(covered[i] / len(frame)),
            positive_rate=float(positives[i] / covered[i]) if covered[i] else None,
            importance=float(abs(rule.weight) * std[i]),
            mean_output=float(mean[i]),
        )
        for i, rule in enumerate(rules)
    ]
    return tuple(sorted(described, key=lambda rule: -rule.importance))
