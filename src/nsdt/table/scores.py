"""How well predictions match labels or amounts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdt.table.columns import Floats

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


def score_binary(
    y: NDArray[Any], probability: Floats, threshold: float = 0.5, weight: Floats | None = None
) -> Scores:
    """Score probabilities of label 1. A row counts as positive above `threshold`.

    >>> score_binary(np.array([0, 0, 1, 1]), np.array([0.1, 0.4, 0.35, 0.8])).auc
    0.75
    """
    actual, predicted = np.asarray(y, dtype=bool), probability > threshold
    recall, specificity = _share(predicted, actual, weight), _share(~predicted, ~actual, weight)
    balanced = None if recall is None or specificity is None else (recall + specificity) / 2
    likelihood = np.where(actual, probability, 1 - probability)
    return Scores(
        n_rows=len(actual),
        positive_rate=_mean(actual, weight),
        mean_probability=_mean(probability, weight),
        auc=None if balanced is None else _auc(actual, probability, weight),
        balanced_accuracy=balanced,
        accuracy=_mean(predicted == actual, weight),
        precision=_share(actual, predicted, weight),
        recall=recall,
        log_loss=-_mean(np.log(likelihood.clip(1e-15)), weight),
        brier=_mean((1 - likelihood) ** 2, weight),
    )


@dataclass(frozen=True)
class ClassScores:
    """For three or more classes. Means over classes leave out those that have no row."""

    n_rows: int
    accuracy: float
    balanced_accuracy: float
    auc: float | None  # the mean over the classes, of each against the rest
    log_loss: float


def score_classes(
    y: NDArray[Any], probabilities: Floats, weight: Floats | None = None
) -> ClassScores:
    """Score (n_rows, n_classes) probabilities against the indices of the classes."""
    is_right = probabilities.argmax(axis=1) == y
    shares = {label: _share(is_right, y == label, weight) for label in np.unique(y)}
    recalls = {label: share for label, share in shares.items() if share is not None}
    areas = [_auc(y == label, probabilities[:, label], weight) for label in recalls]
    return ClassScores(
        n_rows=len(y),
        accuracy=_mean(is_right, weight),
        balanced_accuracy=float(np.mean(list(recalls.values()))),
        auc=float(np.mean(areas)) if len(areas) > 1 else None,
        log_loss=-_mean(np.log(probabilities[np.arange(len(y)), y].clip(1e-15)), weight),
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
        return _mean(values, weight)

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


AnyScores = Scores | ClassScores | AmountScores


def roc_curve(
    y: NDArray[Any], probability: Floats, weight: Floats | None = None
) -> tuple[Floats, Floats]:
    """Return false and true positive rates from (0, 0) on, one point per distinct probability."""
    _, rank = np.unique(-probability, return_inverse=True)
    size = np.ones(len(y)) if weight is None else weight
    positives = np.bincount(rank + 1, weights=size * y).cumsum()
    negatives = np.bincount(rank + 1, weights=size - size * y).cumsum()
    return negatives / (negatives[-1] or 1), positives / (positives[-1] or 1)


def _auc(y: NDArray[Any], probability: Floats, weight: Floats | None) -> float:
    false_rate, true_rate = roc_curve(y, probability, weight)
    return float(np.trapezoid(true_rate, false_rate))


def _mean(values: NDArray[Any], weight: Floats | None) -> float:
    return float(np.average(values, weights=weight))


def _share(
    holds: NDArray[np.bool_], among: NDArray[np.bool_], weight: Floats | None
) -> float | None:
    size = np.ones(int(among.sum())) if weight is None else weight[among]
    return _mean(holds[among], size) if size.any() else None
