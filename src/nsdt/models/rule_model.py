"""What the estimators that compile to a RuleSet share."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nsdt.fitting.refit import balanced
from nsdt.models.base import Classifier, Regressor, TableEstimator
from nsdt.models.inputs import Inputs
from nsdt.rules.model import Refitting
from nsdt.rules.rule import PerOutput, Rule, used_columns
from nsdt.rules.scoring import TNorm
from nsdt.rules.statistics import described, without_rare_values
from nsdt.ruleset import RuleSet
from nsdt.table.columns import Column, Floats

MAX_STATISTICS_ROWS = 20_000


class RuleEstimator(TableEstimator):
    """After `fit`, `rules_` is the whole model: predictions come from it alone."""

    rules_: RuleSet

    def _needed_columns(self) -> Collection[str]:
        return ()  # `rules_` names any column that it needs and X lacks

    def _set_rules(
        self,
        inputs: Inputs,
        columns: Sequence[Column],
        intercept: PerOutput,
        rules: Sequence[Rule],
        tnorm: TNorm = "product",
        **refitting: Any,
    ) -> None:
        rows, target = inputs.rows.ungrouped(), inputs.rows.target
        ratios = [weight / target.class_weights[0] for weight in target.class_weights]
        model = RuleSet(
            tuple(columns),
            target.name,
            target.labels,
            intercept,
            tuple(rules),
            objective=target.objective,
            refitting=Refitting(class_weights=tuple(ratios), **refitting),
            exposure=target.exposure,
            sample_weight=target.sample_weight,
            tnorm=tnorm,
        )
        model = without_rare_values(balanced(model, rows), rows)
        sample = None
        if len(rows) > MAX_STATISTICS_ROWS:
            rng = np.random.default_rng(inputs.seed)
            sample = rows.take(rng.choice(len(rows), MAX_STATISTICS_ROWS, replace=False))
        self.rules_ = described(model, rows, sample)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the rules' importance. A rule's columns share it equally."""
        totals = dict.fromkeys((column.name for column in self.rules_.columns), 0.0)
        for rule in self.rules_:
            names = used_columns([rule])
            for name in names:
                totals[name] += rule.importance / len(names)
        return np.array(list(totals.values())) / (sum(totals.values()) or 1)


class RuleClassifier(RuleEstimator, Classifier):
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


class RuleRegressor(RuleEstimator, Regressor):
    def _predict(self, frame: pd.DataFrame) -> Floats:
        return self.rules_.predict(frame)
