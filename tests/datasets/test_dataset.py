from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nsdt.datasets.dataset import Dataset
from nsdt.errors import InputError


def test_the_fingerprint_follows_the_content_alone():
    X = pd.DataFrame({"a": [1.0, 2.0], "b": pd.Categorical(["u", "v"])})
    dataset = Dataset(X, np.array([0, 1]))
    same = Dataset(X.set_axis([5, 9]), dataset.y.astype(np.int8), n_rows_full=9)
    assert same.fingerprint == dataset.fingerprint
    others = [
        replace(dataset, X=X.assign(a=[1.0, np.nextafter(2, 3)])),
        replace(dataset, X=X.assign(b=pd.Categorical(["v", "u"]))),
        replace(dataset, X=X.assign(b=pd.Categorical(["u", "w"]))),
        replace(dataset, X=X.rename(columns={"a": "c"})),
        replace(dataset, y=np.array([1, 0])),
        replace(dataset, is_test=np.array([False, True])),
        replace(dataset, is_test=np.array([True, False])),
        replace(dataset, sample_weight=np.array([1.0, 2.0])),
        replace(dataset, groups=np.array(["a", "b"])),
        replace(dataset, time=np.array([2020, 2021])),
    ]
    assert len({other.fingerprint for other in [dataset, *others]}) == len(others) + 1


@pytest.mark.parametrize(
    ("cells", "y", "message"),
    [
        ([1.0, 2.0], pd.Series([0, 1]), "NumPy array"),
        ([1.0, 2.0], np.array([1, 2]), "a 0 or 1"),
        ([1.0, 2.0], np.array(["no", "yes"]), "a 0 or 1"),
        ([1.0, 2.0], np.array([0, 1, 1]), "each row"),
        (["u", "v"], np.array([0, 1]), "column 'a' has the type str"),
    ],
)
def test_a_loaders_mistake_is_named(cells, y, message):
    with pytest.raises(InputError, match=message):
        Dataset(pd.DataFrame({"a": cells}), y)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([0, 1, 3], {"task": "multiclass"}, "three or more classes from 0"),
        ([0, 1, 2], {"task": "ranking"}, "binary or multiclass or regression"),
        ([0, 1, 1], {"loss": "poisson"}, "need the task regression"),
        ([1, 2, np.nan], {"task": "regression"}, "a number for each row"),
        ([1, 2, -1], {"task": "regression", "loss": "poisson"}, "negative in 1 of 3 rows"),
        ([1, 2, 3], {"task": "regression", "exposure": np.arange(3.0)}, "exposure above 0"),
    ],
)
def test_a_target_that_does_not_fit_its_task_is_named(y, options, message):
    with pytest.raises(InputError, match=message):
        Dataset(pd.DataFrame({"a": [1.0, 2.0, 3.0]}), np.array(y), **options)


def test_the_fingerprint_of_a_regression_has_its_amounts_loss_and_exposure():
    dataset = Dataset(pd.DataFrame({"a": [1.0, 2.0]}), np.array([1.0, 2.0]), task="regression")
    changes = [{}, {"y": dataset.y + 0.25}, {"loss": "gamma"}, {"exposure": np.ones(2)}]
    assert len({replace(dataset, **change).fingerprint for change in changes}) == len(changes)
