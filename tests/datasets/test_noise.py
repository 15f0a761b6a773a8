from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from phik.phik import phik_from_array
from scipy.stats import spearmanr

from nsdt.datasets import planted
from nsdt.datasets.noise import add_noise
from nsdt.errors import InputError

CLEAN = planted.load()


def noised(dataset=CLEAN, seed=0, feature_share=1.0, cell_share=0.5):
    return add_noise(dataset, seed=seed, feature_share=feature_share, cell_share=cell_share)


@pytest.mark.parametrize(("share", "n_features"), [(0, 0), (0.01, 1), (0.3, 3), (1, 9)])
def test_only_the_reported_features_of_a_copy_change(share, n_features):
    noisy, features = noised(feature_share=share)
    changed = [name for name in CLEAN.X if not noisy.X[name].equals(CLEAN.X[name])]
    assert changed == [feature["name"] for feature in features]
    assert len(changed) == n_features
    assert noisy.X.dtypes.equals(CLEAN.X.dtypes)
    assert CLEAN.X.equals(planted.load().X)
    np.testing.assert_array_equal(noisy.y, CLEAN.y)


def test_the_noise_is_the_papers():
    noisy, _ = noised()
    added = (noisy.X["age"] - CLEAN.X["age"]).loc[lambda shift: shift != 0]
    assert len(added) == 2000
    assert added.mean() == pytest.approx(80, abs=1)
    assert added.std() == pytest.approx(0.15 * 80, abs=0.6)
    # One time in five the random level is the cell's own.
    assert (noisy.X["plan"] != CLEAN.X["plan"]).mean() == pytest.approx(0.5 * 4 / 5, abs=0.02)


def test_associations_are_those_of_scipy_and_phik():
    noisy, features = noised()
    by_name = {feature["name"]: feature for feature in features}
    assert (by_name["age"]["measure"], by_name["plan"]["measure"]) == ("spearman", "phik")
    for when, X in {"before": CLEAN.X, "after": noisy.X}.items():
        assert by_name["age"][when] == pytest.approx(spearmanr(X["age"], CLEAN.y).statistic)
        phik = phik_from_array(X["plan"].tolist(), CLEAN.y.tolist())
        assert by_name["plan"][when] == pytest.approx(phik)


def test_the_seed_decides():
    first, again, other = (noised(seed=seed, feature_share=0.3)[0] for seed in (0, 0, 1))
    assert first.fingerprint == again.fingerprint != other.fingerprint


def test_constant_and_empty_features_have_no_association():
    X = pd.DataFrame({"zero": 0.0, "empty": np.nan, "one": "a", "none": None}, index=CLEAN.X.index)
    _, features = noised(replace(CLEAN, X=X.astype({"one": "category", "none": "category"})))
    assert [(feature["before"], feature["after"]) for feature in features] == [(None, None)] * 4


@pytest.mark.parametrize("share", [-0.1, 30, float("nan"), "half"])
def test_a_bad_share_is_refused(share):
    with pytest.raises(InputError, match="cell_share must be a number between 0 and 1"):
        noised(cell_share=share)


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_any_task_gets_the_same_noise_and_a_measure_that_suits_its_target(task):
    age = CLEAN.X["age"].to_numpy()
    y = np.digitize(age, [40, 60]) if task == "multiclass" else np.exp(age / 10)
    noisy, features = noised(replace(CLEAN, y=y, task=task))
    assert noisy.X.equals(noised()[0].X)
    by_name = {feature["name"]: feature for feature in features}
    assert by_name["age"]["measure"] == ("phik" if task == "multiclass" else "spearman")
    assert by_name["age"]["before"] == pytest.approx(1, abs=0.07)
    assert by_name["age"]["after"] < 0.85
    assert (by_name["plan"]["measure"], by_name["plan"]["before"] < 0.1) == ("phik", True)
