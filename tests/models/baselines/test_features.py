import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, rankdata

from nsdt.models.baselines.features import Features
from nsdt.table.rows import Rows
from nsdt.table.target import Target


def learn(cells, y=None):
    y = np.arange(len(cells)) % 2 if y is None else np.array(y)
    return Features(Rows(column(cells), Target.of_classes("y", [0, 1]), y.astype(np.uint8)))


def column(cells):
    return pd.DataFrame({"a": cells})


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_numbers_become_the_normal_scores_of_their_middle_ranks(scale):
    values = np.random.default_rng(0).poisson(2, 500) ** 3 * scale
    expected = norm.ppf((rankdata(values) - 0.5) / len(values))
    np.testing.assert_allclose(learn(values).normal(column(values))[:, 0], expected, atol=1e-6)


def test_numbers_past_the_training_range_count_as_its_ends():
    features = learn([1.0, 2, 3, 4])
    beyond, ends = column([-np.inf, 1e300]), column([1.0, 4])
    np.testing.assert_array_equal(features.normal(beyond), features.normal(ends))


def test_missing_numbers_are_flagged_only_if_training_had_some():
    rows = column([np.nan, 2.0])
    assert learn([1, 2, 3, np.nan]).normal(rows).tolist() == [[0, 1], [0, 0]]
    assert learn([1.0, 2, 3]).normal(rows).tolist() == [[0], [0]]
    assert learn([1.0, 2, 3]).native(rows)["x0"].isna().tolist() == [True, False]


def test_an_unseen_level_joins_the_rare_ones_or_else_the_commonest():
    common, rows = ["a"] * 200 + ["b"] * 300, column(["a", "b", "new", "rare 3", None])
    assert learn(common).codes(rows)[:, 0].tolist() == [0, 1, 1, 1, 1]
    features = learn(common + [f"rare {i}" for i in range(20)] + [None] * 20)
    assert features.codes(rows)[:, 0].tolist() == [0, 1, 2, 2, 3]
    assert features.one_hot(rows).tolist() == np.eye(4)[[0, 1, 2, 2, 3]].tolist()
    assert features.native(rows)["x0"].cat.codes.tolist() == [0, 1, 2, 2, 3]


def test_levels_are_ordered_by_their_smoothed_log_odds():
    features = learn(["a"] * 20 + ["b"] * 20 + ["c"] * 20, [1] * 20 + [0] * 20 + [0, 1] * 10)
    found = features.ordered(column(["a", "b", "c"]))[:, 0]
    np.testing.assert_allclose(found, [np.log(3), -np.log(3), 0], atol=1e-6)
