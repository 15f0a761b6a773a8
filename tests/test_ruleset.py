"""What a fitted model remembers, and what it must not hold."""

import numpy as np
import pandas as pd
import pytest

from nsdt import GNSDTClassifier, RampRulesClassifier, RampRulesRegressor, RuleSet
from nsdt.errors import InputError


@pytest.fixture(scope="module")
def table():
    """A case-control sample: each negative row stands for 7.5."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=600), "plan": rng.choice(["a", "b"], 600)})
    frame["y"] = rng.logistic(size=600) < 2 * frame["x"] + 2 * (frame["plan"] == "a") - 1
    return frame.assign(w=np.where(frame["y"], 1.0, 7.5))


@pytest.fixture(scope="module")
def weighted(table):
    model = RampRulesClassifier(random_state=0)
    return model.fit(table[["x", "plan"]], table["y"], sample_weight=table["w"]).rules_


def test_a_saved_model_uses_its_weights_again(table, weighted, tmp_path):
    weighted.save(tmp_path / "model.json")
    rules, rate = RuleSet.load(tmp_path / "model.json"), np.average(table["y"], weights=table["w"])
    for new in (rules.refit(table, table["y"]), rules.simplify(table, table["y"], 2)):
        mean = np.average(new.predict_proba(table)[:, 1], weights=table["w"])
        assert (new.sample_weight, mean) == ("w", pytest.approx(rate, abs=0.005))
    assert rules.evaluate(table, table["y"])["positive_rate"].iloc[0] == pytest.approx(rate)


def test_a_refit_without_the_weights_asks(table, weighted):
    X = table.drop(columns="w")
    with pytest.raises(InputError, match=r"'w'.*sample_weight=1"):
        weighted.refit(X, table["y"])
    equal = weighted.refit(X, table["y"], sample_weight=1)
    assert equal.sample_weight is None
    assert equal.predict_proba(X)[:, 1].mean() == pytest.approx(table["y"].mean(), abs=0.005)


def test_the_statistics_of_rules_are_weighted(table, weighted):
    truths = weighted.contributions(table) / [rule.weight for rule in weighted]
    expected = np.average(truths, axis=0, weights=table["w"])
    assert [rule.mean_output for rule in weighted] == pytest.approx(expected)


def test_a_column_named_as_the_weights_is_no_feature(table, weighted):
    model = RampRulesClassifier(random_state=0).fit(table.drop(columns="y"), table["y"], "w")
    assert model.rules_ == weighted


def test_an_exposure_that_differs_from_its_column_does_not_take_its_name():
    X = pd.DataFrame({"days": np.arange(1.0, 61)})
    model = RampRulesRegressor(loss="poisson").fit(X, np.arange(60) % 3, exposure=X["days"] / 365)
    with pytest.raises(InputError, match="fitted with exposure"):
        model.rules_.evaluate(X, np.arange(60) % 3)


def test_unseen_values_are_named_and_an_unreadable_cell_is_missing(weighted):
    X = pd.DataFrame({"plan": [" A", "c", None, "b", "b"], "x": ["1", "1", "1", "abc", None]})
    with pytest.warns(UserWarning, match="'abc' at index 3.*scored as missing"):
        reading = weighted.read(X)
    assert weighted.unseen(reading).fillna("").tolist() == ["", "plan", "plan", "x", "x"]
    scores = weighted.decision_function(reading)
    assert scores[3] == scores[4]


@pytest.mark.parametrize(("trained", "scored"), [("float64", "float32"), ("float32", "float64")])
def test_a_code_matches_in_either_float_width(trained, scored):
    x, grade = np.tile([-99.9, -120.0, -80.0, 5.0], 60), np.repeat([0.1, 0.7], 120)

    def frame(dtype):
        return pd.DataFrame({"x": x, "grade": grade}, dtype=dtype).astype({"grade": "category"})

    y = 3.0 * (x == -99.9) + (grade == 0.1)
    model = RampRulesRegressor(special={"x": [-99.9]}, random_state=0).fit(frame(trained), y)
    assert model.predict(frame(scored)) == pytest.approx(y, abs=0.1)


@pytest.mark.parametrize("model", [RampRulesClassifier(), GNSDTClassifier(max_epochs=1)], ids=str)
def test_the_file_holds_no_value_of_few_rows(model, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "x": np.arange(100) % 2,
            "salary": [1234567.89, 1111.11, *rng.uniform(2e4, 9e4, 98).round(2)],
            "born": pd.to_datetime(["1921-03-17", *["1980-01-01"] * 98, "2011-11-23"]),
            "town": ["Ultima Thule"] * 3 + ["Leeds"] * 97,
        }
    )
    model.set_params(random_state=0).fit(X, X["x"]).rules_.save(tmp_path / "model.json")
    text = (tmp_path / "model.json").read_text()
    seconds = [str(int(day.timestamp())) for day in X["born"].iloc[[0, -1]]]
    assert [part for part in ("1234567", "1111.11", "Thule", *seconds) if part in text] == []
    _, salary, _, town = model.rules_.columns
    assert (salary.low, salary.high, town.levels) == (0, 1_500_000, ("Leeds",))
