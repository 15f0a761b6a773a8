import numpy as np
import pytest

from nsdt import RuleSet
from nsdt.datasets import planted


@pytest.fixture
def table(tmp_path, monkeypatch):
    data = planted.load(n_rows=1000)
    monkeypatch.chdir(tmp_path)
    data.X.assign(churn=np.where(data.y, "yes", "no")).to_csv("table.csv", index=False)
    return data.X


FIT = ("fit", "table.csv", "--target", "churn", "--out", "model.json")


def test_ramp_rules_go_through_every_command(nsdt, table):
    options = ("--max-rules", 5, "--max-conditions", 2, "--decreasing", "Debt_Ratio")
    assert nsdt(*FIT, "--model", "ramp_rules", *options).status == 0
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


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--increasing", "age"), "need --model ramp_rules"),
        (("--model", "ramp_rules", "--increasing", "agee"), "did you mean 'age'"),
        (("--model", "ramp_rules", "--increasing", "age", "--decreasing", "age"), "choose one"),
        (("--model", "ramp_rules", "--increasing", "plan"), "no order"),
    ],
)
def test_bad_constraints_get_one_line(nsdt, table, options, message):
    result = nsdt(*FIT, *options)
    assert result.status == 1
    assert message in result.err
