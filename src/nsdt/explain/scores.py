"""Scoring a model of any task against what happened, and naming the scores that suit it."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.rules.model import RuleModel
from nsdt.rules.printing import amount_text
from nsdt.table.columns import Floats
from nsdt.table.objectives import Objective
from nsdt.table.rows import Rows
from nsdt.table.scores import TITLES, AmountScores, AnyScores, ClassScores, Scores

SCORES_OF_TASK: dict[str, Any] = {
    "binary": Scores,
    "multiclass": ClassScores,
    "regression": AmountScores,
}
MAX_MATRIX_CLASSES = 10  # a confusion matrix of more is too wide to read

_MEANS = {
    "mean_probability": "mean probability",
    "mean_target": "actual mean",
    "mean_prediction": "predicted mean",
}
_IN_TARGET_UNITS = ("rmse", "mae", "mean_target", "mean_prediction")


def labelled_rows(
    rules: RuleModel, frame: pd.DataFrame, y: Any, sample_weight: Any, exposure: Any
) -> tuple[Rows, NDArray[np.bool_]]:
    """Return the rows that have a `y`, and which rows those are."""
    if np.shape(y) != (len(frame),):
        raise InputError(f"y has shape {np.shape(y)}; give one per row, ({len(frame)},)")
    given = np.asarray(y)
    if not (is_known := pd.notna(given)).any():
        raise InputError("y is missing in every row; give labelled rows")
    filled = np.where(is_known, given, given[is_known.argmax()])
    return rules.rows(frame, filled, sample_weight, exposure).take(is_known), is_known


class ClassSummary(NamedTuple):
    label: str
    n_rows: int
    recall: float | None
    precision: float | None
    mistaken_for: str | None  # the commonest wrong prediction


def predicted_classes(probabilities: Floats, threshold: float = 0.5) -> NDArray[np.intp]:
    """Return the index of each row's likeliest class; of two, the second above `threshold`."""
    if probabilities.shape[1] == 2:
        return (probabilities[:, 1] > threshold).astype(np.intp)
    return probabilities.argmax(axis=1)


def score_titles(objective: Objective, *, with_means: bool = False) -> dict[str, str]:
    """Return the title of each score that is shown, by its key."""
    keys = {field.name for field in fields(SCORES_OF_TASK[objective.task])}
    titles = TITLES | (_MEANS if with_means else {})
    if objective.link_name == "identity":
        keys.remove("deviance_explained")  # it equals R²
    return {key: titles[key] for key in (objective.main_metric, *titles) if key in keys}


def score_text(scores: AnyScores, key: str, undefined: str = "undefined") -> str:
    value = getattr(scores, key)
    return undefined if value is None else value_text(value, key)


def fold_spreads(objective: Objective, folds: Sequence[AnyScores]) -> dict[str, list[str]]:
    """Return each score's mean, standard deviation, minimum and maximum as text, by its title.

    A score that is undefined in some fold has none.
    """
    spreads = {}
    for key, title in score_titles(objective).items():
        values = [getattr(scores, key) for scores in folds]
        if None not in values:
            summary = (np.mean(values), np.std(values, ddof=1), min(values), max(values))
            spreads[title] = [value_text(value, key) for value in summary]
    return spreads


def value_text(value: float, key: str) -> str:
    if np.isnan(value):
        return "undefined"
    return amount_text(value) if key in _IN_TARGET_UNITS else f"{value:z.3f}"


def class_summaries(labels: tuple[Any, ...], counts: NDArray[np.intp]) -> list[ClassSummary]:
    """Summarize a confusion matrix, class by class."""
    mistakes = counts - np.diag(counts.diagonal())
    return [
        ClassSummary(
            label=str(label),
            n_rows=int(counts[k].sum()),
            recall=counts[k, k] / counts[k].sum() if counts[k].any() else None,
            precision=counts[k, k] / counts[:, k].sum() if counts[:, k].any() else None,
            mistaken_for=str(labels[mistakes[k].argmax()]) if mistakes[k].any() else None,
        )
        for k, label in enumerate(labels)
    ]
