from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nsdt.datasets.dataset import Dataset
from nsdt.datasets.splits import split_rows
from nsdt.errors import InputError


def with_classes(n_negative, n_positive, is_test=None):
    y = np.repeat([0, 1], [n_negative, n_positive])
    return Dataset(pd.DataFrame({"x": np.zeros(len(y))}), y, is_test)


def class_counts(dataset, split):
    return [np.bincount(dataset.y[rows]).tolist() for rows in (split.train, split.val, split.test)]


def test_each_class_is_split_70_10_20():
    dataset = with_classes(900, 100)
    assert class_counts(dataset, split_rows(dataset, 0)) == [[630, 70], [90, 10], [180, 20]]


@pytest.mark.parametrize("fold", [None, 3])
def test_a_given_test_set_is_kept(fold):
    dataset = with_classes(400, 200, is_test=np.arange(600) % 2 == 0)
    split = split_rows(dataset, 0, fold)
    assert split.test.tolist() == list(range(0, 600, 2))
    assert class_counts(dataset, split) == [[180, 90], [20, 10], [200, 100]]


def test_the_seed_decides():
    first, again, other = (split_rows(with_classes(50, 50), seed).val for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()


@given(st.integers(3, 80), st.integers(3, 80), st.integers(0, 2**32 - 1))
def test_every_row_is_in_one_part_and_every_part_has_both_classes(n_negative, n_positive, seed):
    dataset = with_classes(n_negative, n_positive)
    split = split_rows(dataset, seed)
    assert sorted([*split.train, *split.val, *split.test]) == list(range(len(dataset.y)))
    assert np.min(class_counts(dataset, split)) >= 1


@given(st.integers(6, 80), st.integers(6, 80), st.integers(0, 2**32 - 1))
def test_the_folds_test_each_row_once_but_the_single_splits_validation_rows(
    n_negative, n_positive, seed
):
    dataset = with_classes(n_negative, n_positive)
    val = split_rows(dataset, seed).val.tolist()
    folds = [split_rows(dataset, seed, fold) for fold in range(5)]
    every_row = list(range(len(dataset.y)))
    assert sorted([*val, *np.concatenate([fold.test for fold in folds])]) == every_row
    for fold in folds:
        assert fold.val.tolist() == val
        assert sorted([*fold.train, *fold.val, *fold.test]) == every_row
    test_counts = [class_counts(dataset, fold)[2] for fold in folds]
    assert np.ptp(test_counts, axis=0).max() <= 1


def test_refusals():
    with pytest.raises(InputError, match=r"fold .* 0 and 4, not 5"):
        split_rows(with_classes(50, 50), 0, fold=5)
    with pytest.raises(InputError, match="class 1 has 4 rows"):
        split_rows(with_classes(50, 4), 0, fold=4)
    with pytest.raises(InputError, match="class 1 has 2 rows"):
        split_rows(with_classes(50, 2), 0)
    with pytest.raises(InputError, match=r"split_seed .* not -1"):
        split_rows(with_classes(50, 50), -1)


def test_a_group_is_in_one_part_and_is_tested_in_one_fold():
    customer = np.arange(1000) // 5
    dataset = replace(with_classes(500, 500), groups=customer)
    split = split_rows(dataset, 0)
    parts = [set(customer[rows]) for rows in (split.train, split.val, split.test)]
    assert [len(part) for part in parts] == [140, 20, 40]
    assert len(set.union(*parts)) == 200
    tested = np.concatenate([split_rows(dataset, 0, fold).test for fold in range(5)])
    assert sorted([*split.val, *tested]) == list(range(1000))


@pytest.mark.parametrize("fold", [None, 3])
def test_with_times_the_latest_rows_are_tested_and_those_before_validate(fold):
    day = np.random.default_rng(0).permutation(100)
    split = split_rows(replace(with_classes(50, 50), time=day), 0, fold)
    assert sorted(day[split.test]) == list(range(80, 100))
    assert sorted(day[split.val]) == list(range(72, 80))
