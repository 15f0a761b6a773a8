"""How well probabilities match labels."""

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


def roc_curve(y: NDArray[Any], probability: Floats) -> tuple[Floats, Floats]:
    """Return false and true positive rates from (0, 0) on, one point per distinct probability."""
    _, rank = np.unique(-probability, return_inverse=True)
    positives = np.bincount(rank + 1, weights=y).cumsum()
    negatives = np.bincount(rank + 1).cumsum() - positives
    return negatives / max(negatives[-1], 1), positives / max(positives[-1], 1)


def confusion(y: NDArray[Any], predicted: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Count rows, as (actual label, predicted label)."""
    return np.bincount(2 * y.astype(np.intp) + predicted, minlength=4).reshape(2, 2)


def _share(holds: NDArray[np.bool_]) -> float | None:
    return float(holds.mean()) if holds.size else None
