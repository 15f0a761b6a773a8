"""How well predictions match labels or amounts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdt.tabular.columns import Floats

TITLES = {
    "auc": "AUC",
    "balanced_accuracy": "balanced accuracy",
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "log_loss": "log loss",
    "brier": "Brier score",
    "r2": "R²",
    "deviance_explained": "deviance explained",
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
}


@dataclass(frozen=True)
class Scores:
    """A score is None where it is undefined, as AUC is when all labels are the same."""

    n_rows: int
    positive_rate: float
    mean_probability: float
    auc: float | None
    balanced_accuracy: float | None
    accuracy: float
    precision: float | None
    recall: float | None
    log_loss: float
    brier: float


def score(y: NDArray[Any], probability: Floats, threshold: float = 0.5) -> Scores:
    """Score probabilities of label 1. A row counts as positive above `threshold`.

    >>> score(np.array([0, 0, 1, 1]), np.array([0.1, 0.4, 0.35, 0.8])).auc
    0.75
    """
    actual, predicted = np.asarray(y, dtype=bool), probability > threshold
    recall, specificity = _share(predicted[actual]), _share(~predicted[~actual])
    balanced = None if recall is None or specificity is None else (recall + specificity) / 2
    false_rate, true_rate = roc_curve(actual, probability)
    likelihood = np.where(actual, probability, 1 - probability)
    return Scores(
        n_rows=len(actual),
        positive_rate=float(actual.mean()),
        mean_probability=float(probability.mean()),
        auc=None if balanced is None else float(np.trapezoid(true_rate, false_rate)),
        balanced_accuracy=balanced,
        accuracy=float((predicted == actual).mean()),
        precision=_share(actual[predicted]),
        recall=recall,
        log_loss=float(-np.log(likelihood.clip(1e-15)).mean()),
        brier=float(((1 - likelihood) ** 2).mean()),
    )


@dataclass(frozen=True)
class ClassScores:
    """For three or more classes. Means over classes leave out those that have no row."""

    n_rows: int
    accuracy: float
    balanced_accuracy: float
    auc: float | None  # the mean over the classes, of each against the rest
    log_loss: float


def score_classes(y: NDArray[Any], probabilities: Floats) -> ClassScores:
    """Score (n_rows, n_classes) probabilities against the indices of the classes."""
    is_right, present = probabilities.argmax(axis=1) == y, np.unique(y)
    curves = [roc_curve(y == label, probabilities[:, label]) for label in present]
    areas = [np.trapezoid(true_rate, false_rate) for false_rate, true_rate in curves]
    return ClassScores(
        n_rows=len(y),
        accuracy=float(is_right.mean()),
        balanced_accuracy=float(np.mean([is_right[y == label].mean() for label in present])),
        auc=float(np.mean(areas)) if len(present) > 1 else None,
        log_loss=float(-np.log(probabilities[np.arange(len(y)), y].clip(1e-15)).mean()),
    )


@dataclass(frozen=True)
class AmountScores:
    """R² and deviance explained are None if the target is the same in all rows."""

    n_rows: int
    mean_target: float
    mean_prediction: float
    r2: float | None
    deviance_explained: float | None  # under the model's loss; R² for the squared error
    rmse: float
    mae: float


def score_amounts(
    y: Floats,
    predictions: Floats,
    deviances: Callable[[Floats, Floats], Floats],
    weight: Floats | None = None,
) -> AmountScores:
    def mean(values: Floats) -> float:
        return float(np.average(values, weights=weight))

    def explained(errors: Callable[[Floats, Floats], Floats]) -> float | None:
        if np.ptp(y) == 0:
            return None
        return 1 - mean(errors(y, predictions)) / mean(errors(y, np.full(len(y), mean(y))))

    return AmountScores(
        n_rows=len(y),
        mean_target=mean(y),
        mean_prediction=mean(predictions),
        r2=explained(lambda actual, predicted: (actual - predicted) ** 2),
        deviance_explained=explained(deviances),
        rmse=mean((y - predictions) ** 2) ** 0.5,
        mae=mean(np.abs(y - predictions)),
    )


def roc_curve(y: NDArray[Any], probability: Floats) -> tuple[Floats, Floats]:
    """Return false and true positive rates from (0, 0) on, one point per distinct probability."""
    _, rank = np.unique(-probability, return_inverse=True)
    positives = np.bincount(rank + 1, weights=y).cumsum()
    negatives = np.bincount(rank + 1).cumsum() - positives
    return negatives / max(negatives[-1], 1), positives / max(positives[-1], 1)


def confusion(y: NDArray[Any], predicted: NDArray[Any], n_classes: int = 2) -> NDArray[np.intp]:
    """Count rows, as (actual label, predicted label)."""
    pairs = n_classes * y.astype(np.intp) + predicted
    return np.bincount(pairs, minlength=n_classes**2).reshape(n_classes, n_classes)


def _share(holds: NDArray[np.bool_]) -> float | None:
    return float(holds.mean()) if holds.size else None
