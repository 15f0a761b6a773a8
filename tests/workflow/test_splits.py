import numpy as np
import pandas as pd
import pytest

from nsdt.models.inputs import Rows
from nsdt.objectives import Gamma, Logistic, Softmax, SquaredError
from nsdt.workflow.plain_tree import pruned_tree
from nsdt.workflow.splits import folds, hold_out


def test_a_fifth_of_each_class_is_held_out():
    y = np.repeat([0, 1], [900, 100])
    rows = np.arange(1000)
    assert np.bincount(y[hold_out(y, rows, 0)]).tolist() == [180, 20]
    assert (hold_out(y, rows, 0) == hold_out(y, rows, 0)).all()
    assert (hold_out(y, rows, 0) != hold_out(y, rows, 1)).any()


def test_a_class_keeps_its_only_row_for_training():
    assert not hold_out(np.repeat([0, 1], [50, 1]), np.arange(51), 0)[-1]


def test_folds_share_out_each_class_and_keep_copies_together():
    y, originals = np.tile(np.repeat([0, 1, 2], [40, 8, 1]), 2), np.tile(np.arange(49), 2)
    scored = np.array(folds(y, originals, 4, 0))
    assert (scored.sum(axis=0) == (y < 2)).all()
    assert (scored[:, :49] == scored[:, 49:]).all()
    assert [np.bincount(y[rows]).tolist() for rows in scored] == [[20, 4]] * 4


@pytest.mark.parametrize("objective", [Softmax(3), SquaredError(), Gamma()], ids=lambda o: o.name)
def test_the_tree_predicts_each_levels_mean(objective):
    X = pd.DataFrame({"plan": pd.Categorical(["b", "a", "c"] * 200)})
    y = np.tile([0, 1, 2] if objective.n_outputs > 1 else [500.0, 900.0, 700.0], 200)
    predictions = pruned_tree(Rows(X, y, np.ones(600)), objective, 0).predictions(X)
    assert predictions.ravel() == pytest.approx(objective.targets(y).T.ravel(), rel=0.01, abs=0.01)


@pytest.mark.parametrize("n_stripes", [2, 8])
def test_the_tree_is_as_large_as_the_pattern(n_stripes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.integers(n_stripes, size=1500), "noise": rng.random(1500)})
    y = rng.random(1500) < np.where(X["x"] % 2, 0.9, 0.1)
    assert pruned_tree(Rows(X, y, np.ones(1500)), Logistic(), 0).tree.get_n_leaves() == n_stripes


def test_a_pure_leaf_is_not_certain():
    X = pd.DataFrame({"x": np.repeat([0.0, 1.0], [30, 10])})
    tree = pruned_tree(Rows(X, X["x"].to_numpy() == 1, np.ones(40)), Logistic(), 0)
    assert tree.predictions(X[29:31])[:, 1] == pytest.approx([0.25 / 31, 10.25 / 11])
