from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nsdt import RuleSet
from nsdt.datasets import planted
from tests.rules.printed import probabilities_from_text


@pytest.fixture
def table(tmp_path, monkeypatch):
    data = planted.load(n_rows=1000)
    monkeypatch.chdir(tmp_path)
    data.X.assign(churn=np.where(data.y, "yes", "no")).to_csv("table.csv", index=False)
    return data.X


FIT = ("fit", "table.csv", "--target", "churn", "--out", "model.json")


def test_ramp_rules_go_through_every_command(nsdt, table):
    options = ("--max-rules", 5, "--max-conditions", 2, "--decreasing", "Debt_Ratio")
    assert nsdt(*FIT, *options).status == 0
    rules = RuleSet.load("model.json")
    assert 2 <= len(rules) <= 5
    assert max(len(rule.conditions) for rule in rules) == 2
    low, high = (rules.decision_function(table.assign(debt_ratio=x)) for x in (0.1, 0.9))
    assert (high <= low + 1e-12).all()  # against the planted rule, as asked

    assert (
        nsdt("refit", "model.json", "table.csv", "--drop-rule", 1, "--out", "new.json").status == 0
    )
    new = RuleSet.load("new.json")
    assert {rule.conditions for rule in new} <= {rule.conditions for rule in rules.rules[1:]}
    assert "scores" not in new.notes
    assert new.rules[0].conditions[0].reading in nsdt("rules", "new.json").out
    assert "training file" in nsdt("evaluate", "new.json", "table.csv").err
    for command in (
        ("explain", "new.json", "table.csv", "--row", 1),
        ("predict", "new.json", "table.csv", "--out", "p.csv", "--reasons", 2),
        ("report", "new.json", "table.csv", "--out", "report.html"),
        ("export", "new.json", "--sql", "--table", "t"),
    ):
        assert nsdt(*command).status == 0
    stand_ins = str(new).partition("\n\n")[0].splitlines()[-1]
    assert stand_ins.startswith("Otherwise it counts as: ")
    assert stand_ins in Path("report.html").read_text("utf-8").replace(",000", "000")


def test_the_listed_rules_are_the_model_with_dates_gaps_and_odd_names(nsdt, table, monkeypatch):
    monkeypatch.setenv("COLUMNS", "10000")
    X = pd.DataFrame(
        {
            "born": pd.Timestamp("2025-01-01") - pd.to_timedelta(365 * table["age"], unit="D"),
            "plan; in force": table["plan"]
            .astype(str)
            .replace({"basic": "other", "trial": "a, b"}),
            'debt "ratio"': table["debt_ratio"],
            "income above tax": table["income"],
        }
    ).dropna()
    X.assign(churn=pd.read_csv("table.csv")["churn"]).to_csv("table.csv", index=False)
    assert nsdt(*FIT).status == 0
    rules = RuleSet.load("model.json")
    assert {c.column.name for rule in rules for c in rule.conditions} == set(X)

    new = X[:200].mask(np.random.default_rng(0).random((200, 4)) < 0.2)
    new.iloc[::9, 2] = np.inf
    for text in (nsdt("rules", "model.json").out, str(rules)):
        from_text = probabilities_from_text(text, new)
        np.testing.assert_allclose(from_text, rules.predict_proba(new)[:, 1], atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--model", "gnsdt", "--increasing", "age"), "need --model ramp_rules"),
        (("--increasing", "agee"), "did you mean 'age'"),
        (("--increasing", "age", "--decreasing", "age"), "choose one"),
        (("--increasing", "plan"), "no order"),
    ],
)
def test_bad_constraints_get_one_line(nsdt, table, options, message):
    result = nsdt(*FIT, *options)
    assert result.status == 1
    assert message in result.err
