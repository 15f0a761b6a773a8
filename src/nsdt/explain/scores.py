"""Scoring a model of any task against what happened, and naming the scores that suit it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nsdt import metrics
from nsdt.metrics import AmountScores, AnyScores, ClassScores, Scores
from nsdt.objectives import Objective
from nsdt.rules.printing import amount_text
from nsdt.rules.ruleset import RuleSet
from nsdt.tabular.columns import Floats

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


@dataclass(frozen=True, eq=False)
class Actual:
    """What happened in some rows, and how much each of them counts."""

    y: NDArray[Any]  # the index of a class, or an amount
    exposure: Floats | None = None
    sample_weight: Floats | None = None

    @property
    def rates(self) -> NDArray[Any]:
        """What a model predicts: `y` per unit of exposure."""
        return self.y if self.exposure is None else self.y / self.exposure

    @property
    def weight(self) -> Floats | None:
        if self.exposure is None or self.sample_weight is None:
            return self.sample_weight if self.exposure is None else self.exposure
        return self.exposure * self.sample_weight

    def take(self, rows: NDArray[Any]) -> Self:
        others = (None if v is None else v[rows] for v in (self.exposure, self.sample_weight))
        return type(self)(self.y[rows], *others)


class ClassSummary(NamedTuple):
    label: str
    n_rows: int
    recall: float | None
    precision: float | None
    mistaken_for: str | None  # the commonest wrong prediction


def predictions_of(rules: RuleSet, X: Any) -> Floats:
    """Return (n_rows, n_classes) probabilities, or (n_rows,) amounts."""
    return rules.objective.predictions(rules.decision_function(X).T)


def predicted_classes(probabilities: Floats, threshold: float = 0.5) -> NDArray[np.intp]:
    """Return the index of each row's likeliest class; of two, the second above `threshold`."""
    if probabilities.shape[1] == 2:
        return (probabilities[:, 1] > threshold).astype(np.intp)
    return probabilities.argmax(axis=1)


def score_predictions(
    objective: Objective, actual: Actual, predictions: Floats, threshold: float = 0.5
) -> AnyScores:
    match objective.task:
        case "binary":
            return metrics.score(actual.y, predictions[:, 1], threshold, actual.weight)
        case "multiclass":
            return metrics.score_classes(actual.y, predictions, actual.weight)
        case "regression":
            by_name: dict[str, Any] = objective.metrics(actual.rates, predictions, actual.weight)
            return AmountScores(**by_name)


def score_titles(objective: Objective, *, with_means: bool = False) -> dict[str, str]:
    """Return the title of each score that is shown, by its key."""
    keys = {field.name for field in fields(SCORES_OF_TASK[objective.task])}
    titles = metrics.TITLES | (_MEANS if with_means else {})
    if objective.link_name == "identity":
        keys.remove("deviance_explained")  # it equals R²
    return {key: titles[key] for key in (objective.main_metric, *titles) if key in keys}


def score_text(scores: AnyScores, key: str, undefined: str = "undefined") -> str:
    value = getattr(scores, key)
    return undefined if value is None else _value_text(value, key)


def fold_spreads(objective: Objective, folds: Sequence[AnyScores]) -> dict[str, list[str]]:
    """Return each score's mean, standard deviation, minimum and maximum as text, by its title.

    A score that is undefined in some fold has none.
    """
    spreads = {}
    for key, title in score_titles(objective).items():
        values = [getattr(scores, key) for scores in folds]
        if None not in values:
            summary = (np.mean(values), np.std(values, ddof=1), min(values), max(values))
            spreads[title] = [_value_text(value, key) for value in summary]
    return spreads


def _value_text(value: float, key: str) -> str:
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
