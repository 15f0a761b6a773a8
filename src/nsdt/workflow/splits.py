"""Which rows train and which are scored. A row and its copies stay on one side."""

import numpy as np
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.table.rows import Rows

HELD_OUT_SHARE = 0.2
MAX_FOLDS = 100


def hold_out(rows: Rows, seed: int) -> NDArray[np.bool_]:
    if not (held_out := rows.hold_out(HELD_OUT_SHARE, seed)).any():
        raise InputError(f"{len(rows)} rows are too few to hold any out; add rows, or give --test")
    return held_out


def folds(rows: Rows, n_folds: int, seed: int) -> list[NDArray[np.bool_]]:
    """Mark the scored rows of each fold."""
    scored = [mask for _, mask in rows.folds(n_folds, seed)] if 2 <= n_folds <= MAX_FOLDS else []
    if not scored or not all(mask.any() for mask in scored):
        raise InputError(
            f"--cv must be from 2 to {MAX_FOLDS}, and at most the number of rows, not {n_folds}"
        )
    return scored
