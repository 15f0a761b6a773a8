"""The commands that use a model, on one of each objective."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from nsdt import RuleSet
from nsdt.explain.reasons import average_scores, feature_effects
from nsdt.rules.model import Refitting
from nsdt.table.objectives import Gamma, Poisson, Softmax, SquaredError
from tests.rules.hand_built import OBJECTIVES, customers, random_rules, with_objective

X = customers(600)
FILES = ("model.json", "rows.csv")
every_objective = pytest.mark.parametrize("objective", OBJECTIVES[1:], ids=lambda o: o.name)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(objective, exposure=None, **changes):
    rules, y = with_objective(random_rules(X, 6, kinds=(1,)), objective, X)
    rules = replace(rules, exposure=exposure, **changes)
    rules.save("model.json")
    table = X.assign(churn=y, years=np.linspace(0.5, 2, len(X)))
    table.to_csv("rows.csv", index=False)
    return rules, table


def printed(name, output):
    return float(re.search(rf"^{name} +(\S+)", output, re.M)[1])


@every_objective
def test_predict_writes_the_models_predictions_and_reasons(nsdt, objective):
    rules, _ = write(objective)
    assert nsdt("predict", *FILES, "--out", "p.csv", "--reasons", 1).status == 0
    written = pd.read_csv("p.csv")
    shares = [f"p_{label}" for label in rules.labels]
    assert written.columns.tolist() == [
        "prediction",
        *shares,
        "reason_1",
        "reason_1_effect",
        "unseen",
    ]
    assert written["prediction"].tolist() == pytest.approx(rules.predict(X).tolist())
    assert (
        "--threshold needs two" in nsdt("predict", *FILES, "--out", "p.csv", "--threshold", 0).err
    )


@every_objective
def test_effects_add_up_to_the_score_of_the_prediction(objective):
    rules, _ = write(objective)
    scores = rules.decision_function(X).reshape(len(X), -1)
    averages = average_scores(rules)
    assert averages == pytest.approx(scores.mean(axis=0))
    total = feature_effects(rules, X).sum(axis=1) + averages[scores.argmax(axis=1)]
    assert total.to_numpy() == pytest.approx(scores.max(axis=1))


def test_evaluate_agrees_with_scikit_learn(nsdt):
    rules, table = write(Softmax(3))
    out = nsdt("evaluate", *FILES).out
    assert printed("accuracy", out) == round((rules.predict(X) == table["churn"]).mean(), 3)
    loss = metrics.log_loss(table["churn"], rules.predict_proba(X))
    assert printed("log loss", out) == round(loss, 3)

    rules, table = write(SquaredError())
    r2 = metrics.r2_score(table["churn"], rules.predict(X), sample_weight=table["years"])
    assert printed("R²", nsdt("evaluate", *FILES, "--sample-weight", "years").out) == round(r2, 3)

    rules, table = write(Poisson(), "years")
    rates, years = table["churn"] / table["years"], table["years"]
    explained = metrics.d2_tweedie_score(rates, rules.predict(X), sample_weight=years, power=1)
    assert printed("deviance explained", nsdt("evaluate", *FILES).out) == round(explained, 3)


@every_objective
def test_explain_and_the_report_end_at_the_rows_score(nsdt, objective):
    rules, _ = write(objective)
    score = rules.decision_function(X)[4].max()
    out = nsdt("explain", *FILES, "--row", 5).out
    totals = re.findall(r"^ *([+-][\d.]+) +(×\S+ +)?total", out, re.M)
    assert [float(total) for total, _ in totals] == pytest.approx([score] * 2, abs=1e-3)
    assert bool(totals[0][1]) == (objective.link_name == "log")

    assert nsdt("report", *FILES, "--row", 5).status == 0
    html = Path("report.html").read_text("utf-8")
    assert "Calibration" in html
    assert f"{score:+.2f}".replace("-", "−") in html.partition('class="sum"')[2]
    assert not re.search(r"\b(nan|None)\b", html)


@every_objective
def test_simplify_keeps_most_of_the_model_with_fewer_conditions(nsdt, objective):
    rules, _ = write(objective)
    assert nsdt("simplify", *FILES, "--max-total-conditions", 7, "--out", "s.json").status == 0
    small = RuleSet.load("s.json")
    assert sum(len(rule.conditions) for rule in small) <= 7
    full, short = (objective.predictions(m.decision_function(X).T) for m in (rules, small))
    assert metrics.r2_score(full, short) > 0.7


def test_refit_takes_the_exposure_and_says_that_it_leaves_the_teacher(nsdt):
    _, table = write(Poisson(), "years", refitting=Refitting(has_teacher=True))
    assert "goes back to the labels" in nsdt("refit", *FILES, "--out", "new.json").out
    expected = RuleSet.load("new.json").predict(X) @ table["years"]
    assert expected == pytest.approx(table["churn"].sum(), rel=0.01)
    assert "labels" not in nsdt("refit", "new.json", "rows.csv", "--out", "again.json").out


@pytest.mark.parametrize(
    ("objective", "column", "cell", "message"),
    [
        (Poisson(), "churn", -1, "negative in 1 of 600 rows"),
        (Gamma(), "churn", 0, "needs amounts above 0"),
        (Poisson(), "churn", "many", "not a number"),
        (Poisson(), "years", 0, "an exposure must be a number above 0"),
        (Poisson(), "years", None, "has no number"),
    ],
)
def test_a_bad_amount_is_refused_with_its_line(nsdt, objective, column, cell, message):
    _, table = write(objective, "years")
    table = table.astype({column: object})
    table.loc[9, column] = cell
    table.to_csv("rows.csv", index=False)
    result = nsdt("evaluate", *FILES)
    assert result.status == 1
    assert message in result.err
    assert "line 11" in result.err
