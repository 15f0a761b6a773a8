"""Reasons, warnings, validation and drift, on rules typed by hand so that answers are known."""

from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from nsdt import RampRulesClassifier, RuleSet
from nsdt.errors import InputError
from nsdt.table.cells import CellFormat
from tests.rules.hand_built import with_formats


def draw(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.uniform(20, 80, n_rows),
            "income": rng.lognormal(8, 0.5, n_rows),
            "plan": rng.choice(["basic", "plus"], n_rows),
        }
    )
    log_odds = (X["age"] - 50) / 15 + (X["plan"] == "basic") - np.log(X["income"] / 3000)
    return X, np.where(rng.random(n_rows) < expit(log_odds), "bad", "fine")


X, Y = draw(2000, 0)
PLAIN = "-2 age above 40…60\n-1 plan in {basic}\n+1 income above 2000…4000"


@pytest.fixture(scope="module")
def typed():
    fitted = RampRulesClassifier(max_rules=4, random_state=0).fit(X, Y).rules_
    return lambda text: fitted.refit(X, Y, rules=f"intercept 0.5\n{text}", keep_weights=True)


@pytest.fixture(scope="module")
def rules(typed):
    return typed(PLAIN)


def test_reasons_toward_a_label_are_only_what_pushed_that_way(rules):
    row = {"age": 70, "income": 5000, "plan": "basic"}
    against, in_favour = (rules.reasons(row, 3, toward=label).iloc[0] for label in ("bad", "fine"))
    assert against[["reason_1", "reason_2"]].tolist() == ["age", "plan"]
    assert in_favour["reason_1"] == "income"
    assert pd.isna([against["reason_3"], in_favour["reason_2"]]).all()
    assert against["reason_2_value"] == "basic"
    assert against["reason_1_effect"] == pytest.approx(-1, abs=0.05)  # in log-odds of "fine"


def test_a_reason_keeps_its_code_in_another_model(rules, typed):
    row = {"age": 70, "income": 5000, "plan": "plus"}
    first, second = (m.reasons(row, 1, toward="bad") for m in (rules, typed("-3 age above 30…40")))
    assert first["reason_1_code"].item() == second["reason_1_code"].item()
    assert first["reason_1_code"].item() != rules.reasons(row, 1, "fine")["reason_1_code"].item()


def test_an_unknown_direction_lists_the_labels(rules):
    with pytest.raises(InputError, match=r"'bad'.*'fine'"):
        rules.reasons(X, toward="declined")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("-2 age above 30…40\n+1 age above 60…70", "--decreasing age"),
        ("-2 age above 30…40\n+1 age above 60…70", "40, then up by 1.00 from 60 to 70"),
        (
            "-2 age above 30…40\n+1 age above 45…50\n-2 age above 60…70",
            "down by 3.00 from 30 to 70, but on the way up by 1.00 from 45 to 50",
        ),
        ("+3 age above 40…60\n-3 age above 40.5…60.5", "cancel"),
        ("+1 age above 79.9…79.95", "rests on about 1 row"),
    ],
)
def test_a_review_names_what_makes_no_sense(typed, rules, text, words):
    assert any(words in warning for warning in typed(text).review(X))
    assert rules.review(X) == []


def test_a_plot_draws_the_effect(rules):
    curve = max(rules.plot("age", X).lines, key=lambda line: len(line.get_xdata()))
    young, middle, old = np.interp([30, 50, 70], *curve.get_data())
    assert (middle - young, old - young) == pytest.approx((-1, -2), abs=0.02)


def test_scores_agree_with_scipy_and_scikit_learn_in_each_group(rules):
    scores = rules.evaluate(X, Y, by="plan")
    for name, rows in (("basic", X["plan"] == "basic"), ("plus", X["plan"] == "plus")):
        p, y = rules.predict_proba(X[rows])[:, 1], Y[rows] == "fine"
        assert scores.loc[name, "gini"] == pytest.approx(2 * roc_auc_score(y, p) - 1)
        assert scores.loc[name, "ks"] == pytest.approx(ks_2samp(p[y], p[~y]).statistic)


def test_gains_count_every_row_from_the_highest_prediction(rules):
    gains = rules.gains(X, Y)
    assert gains["n_rows"].sum() == len(X)
    assert gains["lowest_prediction"].is_monotonic_decreasing
    assert np.average(gains["mean_actual"], weights=gains["n_rows"]) == pytest.approx(
        (Y == "fine").mean()
    )


def test_the_stability_index_of_a_known_shift(rules):
    new = X.assign(plan=np.where(np.arange(len(X)) % 10, "basic", "plus"))
    before = (X["plan"] == "basic").mean()
    expected = (0.9 - before) * np.log(0.9 / before) + (before - 0.9) * np.log(0.1 / (1 - before))
    index = rules.drift(new).set_index("name")["psi"]
    assert index["plan"] == pytest.approx(expected, abs=0.01)
    assert index["age"] < 0.001


@pytest.mark.parametrize(
    ("n_rows", "factor", "warns"),
    [(500, 12, True), (500, 1, False), (30, 1, False), (3, 12, False)],
)
def test_predict_warns_only_of_a_batch_that_plainly_moved(
    rules, nsdt, tmp_path, n_rows, factor, warns
):
    rules.save(tmp_path / "model.json")
    new = draw(n_rows, 1)[0]
    new.assign(income=factor * new["income"]).to_csv(tmp_path / "new.csv", index=False)
    outcome = nsdt(
        "predict", tmp_path / "model.json", tmp_path / "new.csv", "--out", tmp_path / "p.csv"
    )
    assert outcome.status == 0
    assert "'income' has moved" in outcome.err if warns else outcome.err == ""


def test_the_digest_follows_the_scores_and_nothing_else(rules, typed, tmp_path):
    rules.save(tmp_path / "model.json")
    assert RuleSet.load(tmp_path / "model.json").digest == rules.digest
    assert replace(rules, notes={"signed": True}).digest == rules.digest
    edits = [("-2", "-2.01"), ("40…", "41…"), ("basic", "plus"), ("age above", "age below")]
    others = [typed(PLAIN.replace(*edit)) for edit in edits] + [replace(rules, intercept=0.51)]
    assert len({model.digest for model in (rules, *others)}) == 6


def test_the_digest_follows_every_way_of_reading_a_cell(rules):
    ways = {"missing_codes": ("99",), "decimal": ",", "day_first": True, "unit": "%"}
    ways |= {"is_recorded": False}
    assert set(ways) == {field.name for field in fields(CellFormat)}
    others = [with_formats(rules, age=CellFormat(**{name: way})) for name, way in ways.items()]
    assert len({model.digest for model in (rules, *others)}) == 1 + len(ways)


def test_a_notebook_gets_a_table_and_a_report_with_text_as_text(rules, tmp_path):
    marked = replace(rules, target="<b>")
    marked.report(X, Y, tmp_path / "report.html")
    for html in (marked._repr_html_(), (tmp_path / "report.html").read_text("utf-8")):
        assert ("<table" in html, "&lt;b&gt;" in html, "<b>" in html) == (True, True, False)
    assert rules.digest in html
    with pytest.raises(InputError, match="print"):
        rules.report(X, Y, tmp_path / "report.pdf")
