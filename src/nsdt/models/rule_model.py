"""What the estimators that compile to a RuleSet share."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nsdt.models.base import EpochEstimator, NeuralClassifier, NeuralRegressor
from nsdt.models.inputs import Inputs
from nsdt.rules.description import described
from nsdt.rules.refit import Refitting
from nsdt.rules.rule import PerOutput, Rule
from nsdt.rules.ruleset import RuleSet
from nsdt.tabular.columns import Column, Floats

MAX_STATISTICS_ROWS = 20_000


class RuleEstimator(EpochEstimator):
    """After `fit`, `rules_` is the whole model: nothing else of the training is kept."""

    rules_: RuleSet

    def _needed_columns(self) -> Collection[str]:
        return ()  # `rules_` names any column that it needs and X lacks

    def _set_rules(
        self,
        inputs: Inputs,
        columns: Sequence[Column],
        intercept: PerOutput,
        rules: Sequence[Rule],
        **refitting: Any,
    ) -> None:
        rows, exposure = inputs.rows, inputs.exposure
        if len(rows) > MAX_STATISTICS_ROWS:
            rng = np.random.default_rng(inputs.seed)
            drawn = rng.choice(len(rows), MAX_STATISTICS_ROWS, replace=False)
            rows, exposure = rows.take(drawn), None if exposure is None else exposure[drawn]
        ratios = (inputs.class_weights / inputs.class_weights[:1]).tolist()
        settings = Refitting(
            class_weights=ratios, has_sample_weight=inputs.has_sample_weight, **refitting
        )
        notes = {}
        if len(ratios) == 2:  # a copy, for programs that read it there
            copied = settings.model_dump(include={"l2", "l2_per_row", "monotonic"})
            notes["refitting"] = copied | {"class_ratio": ratios[1]}
        model = RuleSet(
            tuple(columns),
            inputs.target,
            tuple(inputs.classes.tolist()),
            intercept,
            tuple(rules),
            notes,
            inputs.objective,
            refitting=settings,
            exposure=inputs.exposure_name,
        )
        self.rules_ = described(model, rows.frame, rows.y, exposure)


class RuleClassifier(RuleEstimator, NeuralClassifier):
    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of the second class or, with more classes, a score for each.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
        """
        frame = self._frame(X)
        return self.rules_.decision_function(frame)

    def _predict_proba(self, frame: pd.DataFrame) -> Floats:
        return self.rules_.predict_proba(frame)


class RuleRegressor(RuleEstimator, NeuralRegressor):
    def _predict(self, frame: pd.DataFrame) -> Floats:
        return self.rules_.predict(frame)
