"""A fitted model's scores on the validation rows or the test rows."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score, balanced_accuracy_score, roc_auc_score

from nsdt.datasets.dataset import Dataset
from nsdt.records.record import Scores
from nsdt.records.store import Probabilities
from nsdt.ruleset import RuleSet


def rule_set(model: Any) -> RuleSet | None:
    rules = getattr(model, "rules_", model)  # other libraries use this name too
    return rules if isinstance(rules, RuleSet) else None


def score_rows(
    model: Any, full_model: Any, data: Dataset, rows: NDArray[np.intp]
) -> tuple[Scores, Probabilities]:
    """Score these rows. `full_model` is the model before it was simplified, or None."""
    if data.task == "regression":
        return _score_amounts(model, data, rows)
    X, y = data.X.iloc[rows], data.y[rows]
    y_proba = np.asarray(model.predict_proba(X))
    y_pred = y_proba.argmax(axis=1)
    classes = [1] if data.task == "binary" else range(y_proba.shape[1])
    scores = {
        "balanced_accuracy": balanced_accuracy_score(y, y_pred),
        "auc": np.mean([roc_auc_score(y == label, y_proba[:, label]) for label in classes]),
        "accuracy": accuracy_score(y, y_pred),
    }
    if (rules := rule_set(model)) is not None:
        crisp = rules.crisp().predict(X)
        scores["crisp_balanced_accuracy"] = balanced_accuracy_score(y, crisp)
        scores["agreement"] = np.mean(crisp == y_pred)
    if full_model is not None:
        scores["full_model_agreement"] = np.mean(full_model.predict(X) == y_pred)
    return Scores(**scores), Probabilities(rows, y, y_proba)


def _score_amounts(
    model: Any, data: Dataset, rows: NDArray[np.intp]
) -> tuple[Scores, Probabilities]:
    """Score rates, each weighted by its exposure."""
    exposure = np.ones(len(rows)) if data.exposure is None else data.exposure[rows]
    rates = data.y[rows] / exposure
    predictions = np.asarray(model.predict(data.X.iloc[rows]), dtype=np.float64)
    # A model that knows no log link may predict 0 or less, where the deviance is undefined.
    with np.errstate(divide="ignore", invalid="ignore"):
        metrics = data.objective.metrics(rates, predictions, exposure)
    found = {name: metrics[name] for name in ("r2", "deviance_explained")}
    scores = {name: x for name, x in found.items() if x is not None and math.isfinite(x)}
    return Scores(**scores), Probabilities(rows, rates, predictions)
