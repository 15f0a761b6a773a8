"""Finding a column that gives the target away."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.tabular.schema import encode, learn_columns

ALMOST_PERFECT = 0.95
MIN_CLASS_ROWS = 10  # with fewer, some column of a wide table would pass by chance
MAX_CLASS_ROWS = 5_000
_N_FOLDS = 5


def leak_warnings(X: pd.DataFrame, y: NDArray[Any]) -> list[str]:
    return [
        f"{name!r} alone predicts the target almost perfectly (balanced accuracy {accuracy:.2f}). "
        "If it is only known after the outcome, leave it out with --drop"
        for name, accuracy in single_column_accuracies(X, y).items()
        if accuracy >= ALMOST_PERFECT
    ]


def single_column_accuracies(X: pd.DataFrame, y: NDArray[Any]) -> dict[str, float]:
    """Cross-validate the balanced accuracy of predicting each bin's or level's likelier class."""
    rng = np.random.default_rng(0)
    classes = [rng.permutation(np.flatnonzero(y == label))[:MAX_CLASS_ROWS] for label in (0, 1)]
    sizes = np.array([len(rows) for rows in classes])
    if sizes.min() < MIN_CLASS_ROWS:
        return {}
    sample, labels = X.iloc[np.concatenate(classes)], np.repeat([0, 1], sizes)
    folds = np.arange(len(sample)) % _N_FOLDS
    columns = learn_columns(sample, n_bins=min(32, int(np.sqrt(len(sample)))))
    accuracies = {}
    for column, codes in zip(columns, encode(sample, columns).T, strict=True):
        shares = np.zeros((_N_FOLDS, column.n_codes, 2))  # of each class's rows
        np.add.at(shares, (folds, codes, labels), 1 / sizes[labels])
        guess = (shares.sum(axis=0) - shares).argmax(axis=2, keepdims=True)
        accuracies[column.name] = float(np.take_along_axis(shares, guess, axis=2).sum() / 2)
    return accuracies
