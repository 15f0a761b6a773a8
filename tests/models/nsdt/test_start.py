import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from nsdt import GNSDTClassifier, GNSDTRegressor, NSDTClassifier
from nsdt.errors import InputError

RNG = np.random.default_rng(0)
X = pd.DataFrame({"age": RNG.integers(18, 80, 600), "plan": RNG.choice(list("abcde"), 600)})
X["debt"] = np.where(RNG.random(600) < 0.2, np.nan, RNG.normal(size=600))
OLD_ON_A_OR_D = ((X.age > 47) & X.plan.isin(["a", "d"])).to_numpy()
RULES = """intercept -1

+3  age above 47…47
and plan in {a, d}

-2  debt is missing
"""
SCORES = (-1 + 3 * OLD_ON_A_OR_D - 2 * X.debt.isna()).to_numpy()
Y = RNG.random(600) < 1 / (1 + np.exp(-SCORES))
UNTRAINED = {"max_epochs": 1, "learning_rate": 1e-9, "calibrate": False, "random_state": 0}


@pytest.mark.parametrize(
    ("Model", "operator"), [(NSDTClassifier, "mlp"), (GNSDTClassifier, "bilinear")]
)
def test_before_training_the_model_is_a_soft_copy_of_the_given_rules(Model, operator):
    model = Model(start=RULES, operator=operator, **UNTRAINED).fit(X, Y)
    np.testing.assert_allclose(model.rules_.crisp().decision_function(X), SCORES, atol=1e-5)
    assert np.abs(model.decision_function(X) - SCORES).mean() < 0.15


def test_training_moves_a_wrong_threshold_and_finds_the_weights_left_out(tmp_path):
    path = tmp_path / "rules.txt"
    path.write_text("if age above 35…45 and plan in {a, d}", encoding="utf-8")
    model = GNSDTClassifier(start=str(path), random_state=0).fit(X, OLD_ON_A_OR_D)
    ((age, plan),) = [rule.conditions for rule in model.rules_]
    assert 44 <= float(age.reading.removeprefix("age > ")) <= 50
    assert set(plan.levels) == {"a", "d"}
    assert model.score(X, OLD_ON_A_OR_D) > 0.95


def test_a_fitted_model_or_its_file_is_a_start_in_the_targets_own_unit(tmp_path):
    y = 5000 + 1000 * SCORES
    first = GNSDTRegressor(max_leaves=5, max_epochs=3, random_state=0).fit(X, y)
    first.rules_.save(tmp_path / "model.json")
    again = clone(GNSDTRegressor(start=first.rules_, **UNTRAINED)).fit(X, y).predict(X)
    assert np.abs(again - first.predict(X)).mean() < 0.1 * y.std()
    from_file = GNSDTRegressor(start=tmp_path / "model.json", **UNTRAINED).fit(X, y)
    np.testing.assert_array_equal(from_file.predict(X), again)

    with pytest.raises(InputError, match="rules of start use 'plan'"):
        GNSDTRegressor(start=first.rules_).fit(X.drop(columns="plan"), y)


@pytest.mark.parametrize("start", ["boosting", "if age above 47…47\n\nif plan in {a}"])
def test_other_starts_take_many_classes(start):
    y = np.where(X.plan == "a", "a", np.where(X.age > 47, "old", "young"))
    model = GNSDTClassifier(start=start, max_leaves=24, max_epochs=4, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.9


def test_boosted_trees_share_the_leaves_and_start_near_the_data():
    settings = {"start": "boosting", "max_leaves": 60, "leaves_per_tree": 3}
    rules = GNSDTRegressor(**settings, **UNTRAINED).fit(X, SCORES).rules_
    assert 40 < len(rules) <= 60
    assert max(len(rule.conditions) for rule in rules) == 2
    assert np.var(rules.crisp().predict(X) - SCORES) < 0.2 * SCORES.var()


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ("forest", "start must be 'tree'.*there is no file 'forest'"),
        ("my rules.txt", "there is no file 'my rules.txt'"),
        ("if agee above 1…2" + " " * 300, "rules of start: line 1: .*'age'"),
        (3, "start must be 'tree', 'random', 'boosting', a RuleSet"),
    ],
    ids=["name", "file", "column", "type"],
)
def test_a_bad_start_is_explained(start, message):
    with pytest.raises(InputError, match=message):
        GNSDTClassifier(start=start).fit(X, Y)
