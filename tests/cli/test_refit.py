"""refit and simplify, as commands and as the methods that they call."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from nsdt import RuleSet
from nsdt.errors import InputError
from tests.explain import churn

FILES = ("model.json", "rows.csv", "--out", "new.json")
COMMANDS = [("refit", *FILES), ("simplify", *FILES, "--max-total-conditions", 2)]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 70, 600),
            "debt": rng.random(600).round(2),
            "plan": rng.choice(["basic", "pro"], 600),
        }
    )
    is_yes = rng.random(600) < expit(churn.model().decision_function(table))
    table = table.assign(churn=np.where(is_yes, "yes", "no"), weight=np.where(is_yes, 1, 4))
    table.to_csv("rows.csv", index=False)
    churn.model().save("model.json")
    return table


def test_simplify_keeps_the_strong_rule_as_the_method_does(nsdt, table):
    result = nsdt(*COMMANDS[1])
    assert "Wrote new.json: 1 rule for churn = yes, with 2 conditions" in result.out
    small = RuleSet.load("new.json")
    assert {c.column.name for c in small.rules[0].conditions} == {"age", "plan"}
    assert small.rules == churn.model().simplify(table, table["churn"], 2).rules
    with pytest.raises(InputError, match="max_total_conditions"):
        churn.model().simplify(table, table["churn"], 0)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_new_model_keeps_the_codes_for_missing(nsdt, table, command):
    table.assign(age=table["age"].mask(table["age"] > 60, -1)).to_csv("rows.csv", index=False)
    assert nsdt(*command, "--missing", "Age=-1").status == 0
    rows = {"age": [-1, None, 20], "debt": [0] * 3, "plan": ["basic"] * 3}
    coded, empty, young = RuleSet.load("new.json").decision_function(rows)
    assert coded == empty < young - 2


@pytest.mark.parametrize("command", COMMANDS)
def test_sample_weights_are_taken_and_missed(nsdt, table, command):
    replace(churn.model(), sample_weight="w").save("model.json")
    for options, weights in (((), None), (("--sample-weight", "weight"), table["weight"])):
        result = nsdt(*command, *options)
        assert ("was fitted with sample weights" in result.err) == (weights is None)
        predicted = RuleSet.load("new.json").predict_proba(table)[:, 1]
        expected = np.average(table["churn"] == "yes", weights=weights)
        assert np.average(predicted, weights=weights) == pytest.approx(expected, abs=0.01)
