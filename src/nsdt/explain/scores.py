"""Scoring a model of any task against what happened, and naming the scores that suit it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt import metrics
from nsdt.errors import InputError
from nsdt.metrics import AmountScores, AnyScores, ClassScores, Scores
from nsdt.objectives import Objective
from nsdt.rules.printing import amount_text
from nsdt.rules.ruleset import RuleSet
from nsdt.rules.targets import check_amounts, check_exposure
from nsdt.tabular.cells import cell_text, distinct_values
from nsdt.tabular.columns import Floats
from nsdt.tabular.frames import check_sample_weight, quote_all
from nsdt.tabular.levels import LevelMatcher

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

    @classmethod
    def check(
        cls, rules: RuleSet, n_rows: int, y: Any, sample_weight: Any, exposure: Any
    ) -> tuple[Self, NDArray[np.bool_]]:
        """Return what happened in the rows that have a `y`, and which rows those are."""
        if np.shape(y) != (n_rows,):
            raise InputError(f"y has shape {np.shape(y)}; give one per row, ({n_rows},)")
        if (exposure is None) != (rules.exposure is None):
            fitted, way_out = ("with", "give it") if rules.exposure else ("without", "leave it out")
            raise InputError(f"the model was fitted {fitted} exposure; {way_out} here too")
        given = pd.Series(np.asarray(y), name="y")
        if not (is_known := given.notna().to_numpy()).any():
            raise InputError("y is missing in every row; give labelled rows")
        sizes = None if exposure is None else check_exposure(exposure, n_rows, rules.objective)
        weight = None if sample_weight is None else check_sample_weight(sample_weight, n_rows)
        known = cls(given.to_numpy(), sizes, weight).take(is_known)
        if rules.labels:
            return replace(known, y=label_indices(given[is_known], rules.labels, "y")), is_known
        return replace(known, y=check_amounts(known.y, rules.objective, "y")), is_known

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


def label_indices(y: pd.Series, labels: Sequence[Any], name: str) -> NDArray[np.uint8]:
    """Return each label's position among the model's. They are matched as levels are."""
    known = [cell_text(label) for label in labels]
    indices, values = distinct_values(y)
    matcher = LevelMatcher(known)
    meant = [matcher.match(cell_text(value)) or cell_text(value) for value in values]
    if unknown := [label for label in meant if label not in known]:
        listed = f"{known[0]!r} and {known[1]!r}" if len(known) == 2 else quote_all(known)
        raise InputError(
            f"{name} has {quote_all(unknown, most=4)}, and the model knows only {listed}; spell "
            "the labels as in training, or leave such rows out (--missing in a command)"
        )
    return np.array([known.index(label) for label in meant], dtype=np.uint8)[indices]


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
