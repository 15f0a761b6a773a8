import numpy as np
import pandas as pd
import pytest

from nsdt.table.objectives import Gamma, Logistic, Softmax, SquaredError
from nsdt.table.rows import Rows
from nsdt.table.target import Target
from nsdt.workflow.plain_tree import pruned_tree


@pytest.mark.parametrize("objective", [Softmax(3), SquaredError(), Gamma()], ids=lambda o: o.name)
def test_the_tree_predicts_each_levels_mean(objective):
    X = pd.DataFrame({"plan": pd.Categorical(["b", "a", "c"] * 200)})
    y = np.tile([0, 1, 2] if objective.n_outputs > 1 else [500.0, 900.0, 700.0], 200)
    predictions = pruned_tree(Rows(X, Target("y", objective), y), 0).predictions(X)
    assert predictions.ravel() == pytest.approx(objective.targets(y).T.ravel(), rel=0.01, abs=0.01)


@pytest.mark.parametrize("n_stripes", [2, 8])
def test_the_tree_is_as_large_as_the_pattern(n_stripes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.integers(n_stripes, size=1500), "noise": rng.random(1500)})
    y = rng.random(1500) < np.where(X["x"] % 2, 0.9, 0.1)
    assert pruned_tree(Rows(X, Target("y", Logistic()), y), 0).tree.get_n_leaves() == n_stripes


def test_a_pure_leaf_is_not_certain():
    X = pd.DataFrame({"x": np.repeat([0.0, 1.0], [30, 10])})
    tree = pruned_tree(Rows(X, Target("y", Logistic()), X["x"].to_numpy() == 1), 0)
    assert tree.predictions(X[29:31])[:, 1] == pytest.approx([0.25 / 31, 10.25 / 11])
