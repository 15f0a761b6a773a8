"""Training, validation and test rows: the paper's single split, or one of five folds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nsdt.datasets.dataset import TEST_SHARE, Dataset
from nsdt.errors import InputError

N_FOLDS = 5
VAL_SHARE = 0.1
_TRAIN, _VAL, _TEST = range(3)

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Split:
    """Row positions, in ascending order."""

    train: Indices
    val: Indices
    test: Indices


def split_rows(dataset: Dataset, split_seed: int, fold: int | None = None) -> Split:
    """Split each class, or all the rows of a regression, into training, validation and test rows.

    A tenth of the rows is for validation, and is the same tenth whatever the fold. A dataset
    with a given test set keeps it, and a tenth of its other rows is for validation. Groups stay
    whole. With times, the validation rows are the latest before the test rows.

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
    part = np.full(len(dataset.y), _TRAIN)
    if dataset.is_test is not None:
        part[dataset.is_test] = _TEST
    is_amount = dataset.task == "regression"
    strata = np.zeros(len(part), dtype=np.intp) if is_amount else dataset.y
    labels = range(1 if is_amount else len(dataset.rows.target.labels))

    # Rows are split in units if they have groups or times, or may be the repeats of a count.
    if any(each is not None for each in (dataset.groups, dataset.time, dataset.sample_weight)):
        _mark_units(dataset, part, split_seed, fold)
    else:
        # NumPy never changes this generator's stream, so a seed means one split in every version.
        rng = np.random.RandomState(split_seed)
        for label in labels:
            rows = rng.permutation(np.flatnonzero((strata == label) & (part == _TRAIN)))
            _mark_rows(dataset, part, rows, fold)

    for label in labels:
        if len(np.unique(part[strata == label])) < 3:
            whole = "the dataset" if is_amount else f"class {label}"
            raise InputError(
                f"{whole} has {(strata == label).sum()} rows, which leaves none for one of "
                "training, validation and test; use more rows"
            )
    return Split(*(np.flatnonzero(part == which) for which in (_TRAIN, _VAL, _TEST)))


def _mark_rows(dataset: Dataset, part: Indices, shuffled: Indices, fold: int | None) -> None:
    """Mark the validation and test rows of one class in `part`."""
    n_val = max(1, round(VAL_SHARE * len(shuffled)))
    part[shuffled[:n_val]] = _VAL
    if dataset.is_test is None and fold is None:
        part[shuffled[n_val : n_val + max(1, round(TEST_SHARE * len(shuffled)))]] = _TEST
    elif dataset.is_test is None and fold is not None:
        part[np.array_split(shuffled[n_val:], N_FOLDS)[fold]] = _TEST


def _mark_units(dataset: Dataset, part: Indices, split_seed: int, fold: int | None) -> None:
    """Mark the validation and test rows in `part` as intervals of `Rows.positions`."""
    free = np.flatnonzero(part == _TRAIN)
    positions = dataset.rows.take(free).positions(np.random.default_rng(split_seed))
    part[free[positions < VAL_SHARE]] = _VAL
    if dataset.is_test is None:
        width = TEST_SHARE if fold is None else (1 - VAL_SHARE) / N_FOLDS
        part[free[(positions - VAL_SHARE) // width == (fold or 0)]] = _TEST


def with_fewer_training_rows(split: Split, share: float, split_seed: int) -> Split:
    """Keep a random share of the training rows. A smaller share is a subset of a larger one."""
    shuffled = np.random.RandomState(split_seed).permutation(split.train)
    return Split(np.sort(shuffled[: round(share * len(shuffled))]), split.val, split.test)
