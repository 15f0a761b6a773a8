"""Which rows train and which are scored. A row and its copies stay on one side.

`strata` has each row's class or other group, and `originals` is from `find_originals`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.tabular.copies import draw_rows

HELD_OUT_SHARE = 0.2
MAX_HELD_OUT = 50_000
MAX_FOLDS = 100


def hold_out(strata: NDArray[Any], originals: NDArray[np.intp], seed: int) -> NDArray[np.bool_]:
    """Mark a random fifth of each stratum, rounded, so that a class's only row is trained on."""
    share = min(HELD_OUT_SHARE, MAX_HELD_OUT / len(strata))
    held_out = draw_rows(strata, originals, lambda n: round(share * n), seed)
    if not held_out.any():
        raise InputError(
            f"{len(strata)} rows are too few to hold any out; add rows, or give --test"
        )
    return held_out


def folds(
    strata: NDArray[Any], originals: NDArray[np.intp], n_folds: int, seed: int
) -> list[NDArray[np.bool_]]:
    """Mark the scored rows of each fold. A class's only row is in none, so it always trains."""
    rng = np.random.default_rng(seed)
    is_original = originals == np.arange(len(strata))
    members = (np.flatnonzero(is_original & (strata == s)) for s in np.unique(strata))
    dealt = [row for rows in members if len(rows) > 1 for row in rng.permutation(rows)]
    if not 2 <= n_folds <= min(MAX_FOLDS, len(dealt)):
        raise InputError(
            f"--cv must be from 2 to {MAX_FOLDS}, and at most the number of rows, not {n_folds}"
        )
    fold = np.full(len(strata), -1)
    fold[dealt] = np.arange(len(dealt)) % n_folds
    return [fold[originals] == number for number in range(n_folds)]
