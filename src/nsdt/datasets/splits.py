"""Training, validation and test rows: the paper's single split, or one of five folds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nsdt.datasets.dataset import Dataset
from nsdt.errors import InputError

N_FOLDS = 5
_VAL_SHARE, _TEST_SHARE = 0.1, 0.2
_TRAIN, _VAL, _TEST = range(3)


@dataclass(frozen=True, eq=False)
class Split:
    """Row positions, in ascending order."""

    train: NDArray[np.intp]
    val: NDArray[np.intp]
    test: NDArray[np.intp]


def split_rows(dataset: Dataset, split_seed: int, fold: int | None = None) -> Split:
    """Split each class, or all the rows of a regression, into training, validation and test rows.

    A tenth of the rows is for validation, and is the same tenth whatever the fold. A dataset
    with a given test set keeps it, and a tenth of its other rows is for validation.

    Parameters
    ----------
    dataset : Dataset
    split_seed : int
        Seeds the shuffle of each class.
    fold : int or None, default=None
        From 0 to 4: the fifth of the other rows to test, which makes a 72/10/18 split.
        None makes the paper's 70/10/20 split.

    Returns
    -------
    Split

    Examples
    --------
    >>> import pandas as pd
    >>> dataset = Dataset(pd.DataFrame({"x": np.arange(100.0)}), np.arange(100) % 2)
    >>> split = split_rows(dataset, split_seed=0, fold=3)
    >>> len(split.train), len(split.val), len(split.test)
    (72, 10, 18)
    """
    if not 0 <= split_seed < 2**32:
        raise InputError(f"split_seed must be between 0 and 2**32 - 1, not {split_seed!r}")
    if fold is not None and fold not in range(N_FOLDS):
        raise InputError(f"fold must be between 0 and {N_FOLDS - 1}, not {fold!r}")
    # NumPy never changes this generator's stream, so a seed means one split in every version.
    rng = np.random.RandomState(split_seed)
    part = np.full(len(dataset.y), _TRAIN)
    if dataset.is_test is not None:
        part[dataset.is_test] = _TEST
    is_amount = dataset.task == "regression"
    for label in range(1 if is_amount else max(2, dataset.objective.n_outputs)):
        in_class = np.full(len(part), True) if is_amount else dataset.y == label
        rows = rng.permutation(np.flatnonzero(in_class & (part == _TRAIN)))
        n_val = max(1, round(_VAL_SHARE * len(rows)))
        part[rows[:n_val]] = _VAL
        if dataset.is_test is None:
            if fold is None:
                test = rows[n_val : n_val + max(1, round(_TEST_SHARE * len(rows)))]
            else:
                test = np.array_split(rows[n_val:], N_FOLDS)[fold]
            part[test] = _TEST
        if len(np.unique(part[in_class])) < 3:
            whole = "the dataset" if is_amount else f"class {label}"
            raise InputError(
                f"{whole} has {in_class.sum()} rows, which leaves none for one of training, "
                "validation and test; use more rows"
            )
    return Split(*(np.flatnonzero(part == which) for which in (_TRAIN, _VAL, _TEST)))


def with_fewer_training_rows(split: Split, share: float, split_seed: int) -> Split:
    """Keep a random share of the training rows. A smaller share is a subset of a larger one."""
    shuffled = np.random.RandomState(split_seed).permutation(split.train)
    return Split(np.sort(shuffled[: round(share * len(shuffled))]), split.val, split.test)
