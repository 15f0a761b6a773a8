"""What the classifiers that compile to a RuleSet share."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from nsdt.models.base import NeuralClassifier
from nsdt.models.inputs import Inputs, Rows
from nsdt.rules.refit import Refitting
from nsdt.rules.rule import Rule
from nsdt.rules.ruleset import RuleSet, described
from nsdt.tabular.columns import Column, Floats

MAX_STATISTICS_ROWS = 20_000


class RuleClassifier(NeuralClassifier):
    """After `fit`, `rules_` is the whole model: the network is not kept."""

    rules_: RuleSet

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of the second class.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        frame = self._frame(X)
        return self.rules_.decision_function(frame)

    def _needed_columns(self) -> Collection[str]:
        return ()  # `rules_` names any column that it needs and X lacks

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
        rows = inputs.rows
        if len(rows) > MAX_STATISTICS_ROWS:
            rng = np.random.default_rng(inputs.seed)
            rows = rows.take(rng.choice(len(rows), MAX_STATISTICS_ROWS, replace=False))
        settings = Refitting(
            class_ratio=float(inputs.class_weights[1] / inputs.class_weights[0]),
            has_sample_weight=inputs.has_sample_weight,
            **refitting,
        )
        # The note is a copy, for programs that read it there.
        notes = {"refitting": settings.model_dump(exclude={"has_sample_weight"})}
        model = RuleSet(
            tuple(columns),
            inputs.target,
            (first, second),
            intercept,
            tuple(rules),
            notes,
            refitting=settings,
        )
        self.rules_ = described(model, rows.frame, rows.y)


def log_odds(rows: Rows) -> float:
    negative, positive = np.bincount(rows.y, rows.weight, minlength=2)
    return float(np.log(positive / negative))


def tensors(rows: Rows, *inputs: NDArray[Any]) -> tuple[list[Tensor], Tensor, Tensor]:
    """Return the network's inputs, the labels and the weights, as batches take them."""
    return list(map(torch.from_numpy, inputs)), torch.tensor(rows.y), torch.tensor(rows.weight)
