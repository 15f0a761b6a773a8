"""What the classifiers that compile to a RuleSet share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from nsdt.models.base import NeuralClassifier
from nsdt.models.inputs import Inputs, Rows
from nsdt.rules.refit import REFIT_NOTE, Refitting
from nsdt.rules.rule import Rule
from nsdt.rules.ruleset import RuleSet
from nsdt.rules.statistics import with_statistics
from nsdt.tabular.columns import Column, Floats

MAX_STATISTICS_ROWS = 20_000


class RuleClassifier(NeuralClassifier):
    """After `fit`, `rules_` is the whole model: the network is not kept."""

    rules_: RuleSet

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of the second class."""
        frame = self._frame(X)
        return self.rules_.decision_function(frame)

    def _predict_proba(self, frame: pd.DataFrame) -> Floats:
        return self.rules_.predict_proba(frame)

    def _set_rules(
        self,
        inputs: Inputs,
        columns: Sequence[Column],
        intercept: float,
        rules: Sequence[Rule],
        **refitting: Any,
    ) -> None:
        first, second = inputs.classes.tolist()
        described = inputs.rows
        if len(described) > MAX_STATISTICS_ROWS:
            rng = np.random.default_rng(inputs.seed)
            described = described.take(rng.choice(len(described), MAX_STATISTICS_ROWS, False))
        rules = with_statistics(rules, described.frame, described.y)
        class_ratio = float(inputs.class_weights[1] / inputs.class_weights[0])
        notes = {REFIT_NOTE: Refitting(class_ratio=class_ratio, **refitting).model_dump()}
        self.rules_ = RuleSet(
            tuple(columns), inputs.target, (first, second), intercept, rules, notes
        )


def log_odds(rows: Rows) -> float:
    negative, positive = np.bincount(rows.y, rows.weight, minlength=2)
    return float(np.log(positive / negative))


def tensors(rows: Rows, *inputs: NDArray[Any]) -> tuple[list[Tensor], Tensor, Tensor]:
    """Return the network's inputs, the labels and the weights, as batches take them."""
    return list(map(torch.from_numpy, inputs)), torch.tensor(rows.y), torch.tensor(rows.weight)
