"""Splitting rows so that copies of a row stay on one side.

A model that is scored on copies of its training rows looks better than it is. Rows can also be
equal by chance, in a table of a few columns with a few values each; those are split freely.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

TIMES_CHANCE = 3  # copies are this many times as frequent as independent columns would make them
MAX_GROUP_SHARE = 0.02  # a row that fills more of a table is a common case, not a copy


def find_originals(X: pd.DataFrame, y: NDArray[Any]) -> NDArray[np.intp]:
    """Return, for each row, the position of the first row that it is a copy of, or its own."""
    positions = np.arange(len(X))
    groups, _ = pd.factorize(pd.util.hash_pandas_object(X, index=False).to_numpy())
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    if len(firsts) == len(X):
        return positions
    expected = np.full(len(firsts), float(len(X)))
    for _, cells in X.items():
        values, _ = pd.factorize(cells, use_na_sentinel=False)
        expected *= np.bincount(values)[values[firsts]] / len(X)
    has_one_label = np.bincount(groups, y != y[firsts][groups]) == 0
    are_copies = (
        has_one_label
        & (sizes - 1 > TIMES_CHANCE * expected)
        & (sizes <= max(MAX_GROUP_SHARE * len(X), 2))
    )
    return np.where(are_copies[groups], firsts[groups], positions)


def draw_rows(
    y: NDArray[Any], originals: NDArray[np.intp], n_drawn: Callable[[int], int], seed: int
) -> NDArray[np.bool_]:
    """Mark `n_drawn(n)` random originals of each class that has n, and all their copies."""
    rng = np.random.default_rng(seed)
    is_original = originals == np.arange(len(y))
    is_drawn = np.zeros(len(y), dtype=bool)
    for label in np.unique(y):
        members = np.flatnonzero(is_original & (y == label))
        is_drawn[rng.choice(members, n_drawn(len(members)), replace=False)] = True
    return is_drawn[originals]
