"""Which rows train and which are scored: a held-out share, folds, or a test file's new rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.files.fingerprint import row_hashes
from nsdt.table.rows import Mask, Rows

HELD_OUT_SHARE = 0.2
MAX_FOLDS = 100
SAME_FILE_SHARE = 0.9  # a file that is this much of another, and nothing else, is a copy of it

Split = tuple[Mask, Mask]  # the training rows and the scored rows


def hold_out(rows: Rows, seed: int) -> Split:
    is_held_out = rows.hold_out(HELD_OUT_SHARE, seed)
    if not is_held_out.any():
        raise InputError(f"the file has too few {_units(rows)} to hold any out; give --test")
    check_classes(rows, ~is_held_out)
    return ~is_held_out, is_held_out


def folds(rows: Rows, n_folds: int, seed: int) -> list[Split]:
    splits = rows.folds(n_folds, seed) if 2 <= n_folds <= MAX_FOLDS else []
    if not splits or not all(is_scored.any() for _, is_scored in splits):
        raise InputError(
            f"--cv must be from 2 to {MAX_FOLDS}, and leave some {_units(rows)} for each fold, "
            f"not {n_folds}"
        )
    for is_training, _ in splits:
        check_classes(rows, is_training)
    return splits


def check_classes(rows: Rows, is_training: Mask) -> None:
    if not (labels := rows.target.labels):
        return
    totals = np.bincount(rows.y, rows.score_weight * is_training, minlength=len(labels))
    if not totals.all():
        raise InputError(
            f"every row of the class {labels[totals.argmin()]!r} is held out or has the weight 0; "
            "add rows of it, or leave the class out with --missing COLUMN=VALUES"
        )


def shared_rows(training: Rows, test: Rows) -> Mask:
    """Mark the test rows that the training rows also have, unless they are equal by chance.

    A table of a few columns with a few values each repeats its rows, and so do new rows of it.
    The share of training rows that equal another one estimates how often that happens.
    """
    kinds, distinct = pd.factorize(_hashes(training, test))
    known, new = kinds[: len(training)], kinds[len(training) :]
    before = np.bincount(known, training.repeats, len(distinct))
    after = np.bincount(new, test.repeats, len(distinct))
    is_equal = before[new] > 0
    if not is_equal.any():
        return is_equal

    fewer, more = sorted([before.sum(), after.sum()])
    is_same_file = np.minimum(before, after).sum() == fewer >= SAME_FILE_SHARE * more
    chance = before[before > 1].sum() / before.sum()
    error = np.sqrt(chance * (1 - chance) * (1 / fewer + 1 / more))
    if is_same_file or after[before > 0].sum() / after.sum() > chance + 3 * error:
        return is_equal
    # Otherwise only the rows that a split of the two files together would take for copies.
    originals = np.unique(known, return_index=True)[1][new[is_equal]]
    together = replace(training, groups=None).take(np.r_[: len(training), originals])
    is_equal[is_equal] = together.units[len(training) :] < len(training)
    return is_equal


def _hashes(training: Rows, test: Rows) -> NDArray[np.uint64]:
    """Hash the training rows and then the test rows. Weights count, unless they are counts."""
    has_weights = test.sample_weight is not None and (training.repeats <= 1).all()
    hashes = []
    for rows in (training, test):
        sizes = rows.score_weight if has_weights else rows.exposure
        numbers = pd.DataFrame({"y": rows.y, "size": 1 if sizes is None else sizes}, dtype=float)
        features = row_hashes(rows.frame[training.frame.columns], numbers["y"])
        hashes.append(features + row_hashes(numbers, numbers["y"]))
    return np.concatenate(hashes)


def _units(rows: Rows) -> str:
    if rows.time is not None:
        return "different times"
    return "rows" if rows.groups is None else "groups"
