"""Which rows a fit trains on and scores, and what the model keeps of its table."""

from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nsdt import RampRulesClassifier, RuleSet
from nsdt.errors import InputError
from nsdt.table.rows import Rows
from nsdt.table.target import Target
from nsdt.workflow import ReadOptions, fit_file, refit_file, simplify_file
from nsdt.workflow.holdout import shared_rows


def test_a_model_remembers_how_its_file_was_written(tmp_path):
    path = tmp_path / "german.csv"
    rows = [
        f"8.{n + 100};{n % 28 + 1}.02.2024;ja\n{n % 9},5;{n % 28 + 1}.02.2024;nein\n"
        for n in range(100)
    ]
    path.write_text("unit  price;since;y\n" + "".join(rows) + "9.999;01.02.2024;nein\n" * 20)
    reading = ReadOptions(missing={"unit price": ("9.999",)})
    outcome = fit_file(path, "y", positive="ja", max_rules=2, reading=reading)
    assert outcome.scores["ramp_rules"].auc == 1

    outcome.rules.save(tmp_path / "model.json")
    fitted = RuleSet.load(tmp_path / "model.json")
    for rules in (fitted, refit_file(fitted, path).rules, simplify_file(fitted, path, 2).rules):
        assert [column.name for column in rules.columns] == ["unit  price", "since"]
        assert rules.columns[1].cell_format.day_first
        for cell, label in {"8.159": "ja", 8.159: "nein", "2,5": "nein", "9.999": "nein"}.items():
            assert rules.predict({"unit  price": cell, "since": "01.02.2024"}).tolist() == [label]


def test_copies_of_rows_of_noise_do_not_score_well(tmp_path):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(200, 6))).add_prefix("x").assign(y=np.arange(200) % 2)
    pd.concat([noise] * 8).to_csv(tmp_path / "rows.csv", index=False)
    outcome = fit_file(tmp_path / "rows.csv", "y")
    assert "the file has 1,400 repeated rows" in outcome.warnings[0]
    assert max(scores.auc for scores in outcome.scores.values()) < 0.7


def test_a_fit_of_a_polars_frame_with_decimal_labels_and_sample_weights():
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"debt": rng.random(300), "age": rng.random(300)})
    is_late = rng.random(300) < X["debt"].to_numpy()
    y, weight = [Decimal(int(late)) for late in is_late], np.where(is_late, 1, 5)
    model = RampRulesClassifier(max_rules=2, random_state=0).fit(X, y, sample_weight=weight)
    assert model.classes_.tolist() == [0, 1]
    assert model.rules_.rules[0].conditions[0].column.name == "debt"
    np.testing.assert_array_equal(model.predict_proba(X["age", "debt"]), model.predict_proba(X))

    refitted = model.rules_.refit(X, y, sample_weight=weight)
    mean = np.average(refitted.predict_proba(X)[:, 1], weights=weight)
    assert mean == pytest.approx(np.average(is_late, weights=weight), abs=0.01)
    with pytest.raises(InputError, match="was fitted with the row weights"):
        refitted.refit(X, y)


@pytest.fixture
def csv(tmp_path):
    def write(table, name="rows.csv"):
        table.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write


@pytest.fixture
def fits(monkeypatch):
    """The rows and split columns of each call of the estimator's `fit`."""
    calls, fit = [], RampRulesClassifier.fit

    def spy(self, X, y, **roles):
        calls.append(SimpleNamespace(X=X, **roles))
        return fit(self, X, y, **roles)

    monkeypatch.setattr(RampRulesClassifier, "fit", spy)
    return calls


def noise(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"x": rng.random(n_rows).round(6), "y": rng.integers(2, size=n_rows)})


def test_six_rows_of_counts_give_the_true_rates(csv):
    counts = {"grade": list("AABBCC"), "bad": [0, 1] * 3, "n": [990, 10, 970, 30, 900, 100]}
    outcome = fit_file(csv(pd.DataFrame(counts)), "bad", sample_weight="n")
    rates = outcome.rules.predict_proba({"grade": list("ABC")})[:, 1]
    assert rates == pytest.approx([0.01, 0.03, 0.10], abs=0.002)
    scores = outcome.scores["ramp_rules"]
    assert (scores.n_rows, scores.positive_rate) == (600, pytest.approx(140 / 3000))
    assert (outcome.rules.sample_weight, outcome.rules.notes["n_training_rows"]) == ("n", 6)


def test_counted_means_are_followed_and_their_scores_are_explained(csv):
    means = {"zone": list("abcdef"), "y": [100.5, 200, 150, 400, 50, 80], "n": [70, 20, 30] * 2}
    outcome = fit_file(csv(pd.DataFrame(means)), "y", sample_weight="n")
    assert outcome.rules.predict({"zone": means["zone"]}) == pytest.approx(means["y"], rel=0.02)
    assert any("both trained on and scored" in warning for warning in outcome.warnings)


def test_a_model_remembers_that_blank_targets_are_zeros(csv):
    path = csv(noise(60).assign(y=[None, None, None, 0, 1, 2] * 10))
    rules = fit_file(path, "y", loss="poisson", reading=ReadOptions(blank_target="zero")).rules
    assert refit_file(rules, path).rules.predict(noise(60)).mean() == pytest.approx(0.5, abs=0.01)
    skipped = refit_file(rules, path, reading=ReadOptions(blank_target="skip")).rules
    assert skipped.notes["n_training_rows"] == 30


def test_customers_stay_on_one_side_and_their_emails_out_of_the_model(csv, fits, tmp_path):
    rng = np.random.default_rng(0)
    customers = noise(400).assign(age=rng.integers(18, 80, 400))
    customers["email"] = [f"user{number}@example.com" for number in range(400)]
    table = customers.loc[customers.index.repeat(12)].assign(spend=rng.random(4800))
    with pytest.raises(InputError, match="--group 'email'"):
        fit_file(csv(table), "y")

    outcome = fit_file(csv(table), "y", group="email", max_rules=8)
    assert [scores.auc for scores in outcome.scores.values()] == pytest.approx([0.5] * 2, abs=0.12)
    first, final = fits
    assert set(first.X["x"].value_counts()) == {12}
    assert [len(np.unique(fit.groups)) for fit in fits] == [320, 400]
    assert "email" not in final.X
    outcome.rules.save(tmp_path / "model.json")
    assert "example.com" not in (tmp_path / "model.json").read_text("utf-8")


def test_time_holds_out_the_latest_rows_and_each_fold_trains_on_its_past(csv, fits):
    days = pd.date_range("2024-01-01", periods=300)
    table = noise(300).assign(x=np.arange(300) / 1000, day=days).sample(frac=1, random_state=0)
    outcome = fit_file(csv(table), "y", time="day", cv=2, max_rules=2)
    assert [(len(fit.X), fit.X["x"].max()) for fit in fits] == [
        (n_rows, (n_rows - 1) / 1000) for n_rows in (240, 300, 100, 200)
    ]
    assert all(fit.X["x"].corr(pd.Series(fit.time, fit.X.index)) > 0.999 for fit in fits)
    assert "the latest by 'day'" in outcome.rules.notes["evaluation"]


def test_test_rows_are_never_trained_on_and_shared_ones_never_scored(csv, fits):
    table = noise(260).assign(shop=[f"s{number // 2}" for number in range(260)])
    training, test = csv(table[:201]), csv(table[150:], "test.csv")
    for group, n_shared in ((None, 51), ("shop", 52)):
        reading = ReadOptions(drop=() if group else ("shop",))
        outcome = fit_file(training, "y", test=test, group=group, max_rules=2, reading=reading)
        assert outcome.scores["ramp_rules"].n_rows == 110 - n_shared
        assert any(f"scores {n_shared} rows of test.csv" in text for text in outcome.warnings)
    assert [len(fit.X) for fit in fits] == [201, 201]


def test_a_test_file_without_new_rows_gives_way_to_held_out_rows(csv):
    table = noise(200)
    outcome = fit_file(csv(table), "y", test=csv(table[1:], "test.csv"), max_rules=2)
    assert "199 rows of test.csv that the training file also has" in outcome.warnings[0]
    assert (outcome.scores["ramp_rules"].n_rows, outcome.rules.notes["test_file"]) == (40, None)


def rows_of(table, **sizes):
    return Rows.check(table.drop(columns="y"), Target.of_classes("y", [0, 1]), table["y"], **sizes)


def test_rows_that_are_equal_by_chance_are_not_shared():
    cells = pd.DataFrame(np.random.default_rng(0).integers(2, size=(900, 4)), columns=list("abcy"))
    assert not shared_rows(rows_of(cells[:600]), rows_of(cells[600:])).any()
    assert shared_rows(rows_of(cells), rows_of(cells[1:])).all()

    counts = pd.DataFrame({"grade": [1, 1, 2, 2], "y": [0, 1, 0, 1]})
    for scale in (1, 0.01):
        years = [[900, 10, 800, 40], [900, 14, 760, 41]] * np.array(scale)
        shared = shared_rows(*(rows_of(counts, sample_weight=n) for n in years))
        assert not shared[1:].any()


def test_nsdt_predicts_amounts(tmp_path):
    x = np.random.default_rng(0).uniform(-1, 1, 200)
    pd.DataFrame({"x": x, "y": 10 * (x > 0) + x / 10}).to_csv(tmp_path / "rows.csv", index=False)
    assert fit_file(tmp_path / "rows.csv", "y", model="nsdt", max_rules=2).scores["nsdt"].r2 > 0.8
