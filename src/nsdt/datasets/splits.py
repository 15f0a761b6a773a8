"""The paper's split into training, validation and test rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nsdt.datasets.dataset import Dataset
from nsdt.errors import InputError

_VAL_SHARE, _TEST_SHARE = 0.1, 0.2
_TRAIN, _VAL, _TEST = range(3)


@dataclass(frozen=True, eq=False)
class Split:
    """Row positions, in ascending order."""

    train: NDArray[np.intp]
    val: NDArray[np.intp]
    test: NDArray[np.intp]


def split_rows(dataset: Dataset, split_seed: int) -> Split:
    """Split each class 70/10/20; with a given test set, 10% of the other rows are validation."""
    if not 0 <= split_seed < 2**32:
        raise InputError(f"split_seed must be between 0 and 2**32 - 1, not {split_seed!r}")
    # NumPy never changes this generator's stream, so a seed means one split in every version.
    rng = np.random.RandomState(split_seed)
    part = np.full(len(dataset.y), _TRAIN)
    if dataset.is_test is not None:
        part[dataset.is_test] = _TEST
    for label in (0, 1):
        in_class = dataset.y == label
        rows = rng.permutation(np.flatnonzero(in_class & (part == _TRAIN)))
        n_val = max(1, round(_VAL_SHARE * len(rows)))
        part[rows[:n_val]] = _VAL
        if dataset.is_test is None:
            part[rows[n_val : n_val + max(1, round(_TEST_SHARE * len(rows)))]] = _TEST
        if len(np.unique(part[in_class])) < 3:
            raise InputError(
                f"class {label} has {in_class.sum()} rows, which leaves none for one of training, "
                "validation and test; use more rows"
            )
    return Split(*(np.flatnonzero(part == which) for which in (_TRAIN, _VAL, _TEST)))


def with_fewer_training_rows(split: Split, share: float, split_seed: int) -> Split:
    """Keep a random share of the training rows. A smaller share is part of a larger one."""
    shuffled = np.random.RandomState(split_seed).permutation(split.train)
    return Split(np.sort(shuffled[: round(share * len(shuffled))]), split.val, split.test)
