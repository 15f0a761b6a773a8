import numpy as np
import pandas as pd
import pytest

from nsdt.models.holdout import hold_out, pruned_tree


def test_a_fifth_of_each_class_is_held_out():
    y = np.repeat([0, 1], [900, 100])
    rows = np.arange(1000)
    assert np.bincount(y[hold_out(y, rows, 0)]).tolist() == [180, 20]
    assert (hold_out(y, rows, 0) == hold_out(y, rows, 0)).all()
    assert (hold_out(y, rows, 0) != hold_out(y, rows, 1)).any()


def test_a_class_keeps_its_only_row_for_training():
    assert not hold_out(np.repeat([0, 1], [50, 1]), np.arange(51), 0)[-1]


@pytest.mark.parametrize("n_stripes", [2, 8])
def test_the_tree_is_as_large_as_the_pattern(n_stripes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.integers(n_stripes, size=1500), "noise": rng.random(1500)})
    y = rng.random(1500) < np.where(X["x"] % 2, 0.9, 0.1)
    assert pruned_tree(X, y, class_weight=None, seed=0).tree.get_n_leaves() == n_stripes


def test_a_pure_leaf_is_not_certain():
    X = pd.DataFrame({"x": np.repeat([0.0, 1.0], [30, 10])})
    tree = pruned_tree(X, X["x"].to_numpy() == 1, class_weight=None, seed=0)
    assert tree.positive_probability(X[29:31]) == pytest.approx([0.25 / 31, 10.25 / 11])
