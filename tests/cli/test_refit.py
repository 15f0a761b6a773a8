"""refit and simplify, as commands and as the methods that they call."""

import re
from dataclasses import replace
from pathlib import Path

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
@pytest.mark.parametrize(
    ("remembered", "options", "used"),
    [
        ("weight", (), "weight"),
        ("sample_weight", ("--sample-weight", "weight"), "weight"),
        ("weight", ("--unweighted",), None),
        ("absent", ("--unweighted",), None),
    ],
)
def test_the_weights_of_the_fit_are_used_again(nsdt, table, command, remembered, options, used):
    replace(churn.model(), sample_weight=remembered).save("model.json")
    assert ("weighted by 'weight'" in nsdt(*command, *options).out) == bool(used)
    new, weights = RuleSet.load("new.json"), table.get(used)
    expected = np.average(table["churn"] == "yes", weights=weights)
    predicted = np.average(new.predict_proba(table)[:, 1], weights=weights)
    assert (predicted, new.sample_weight) == (pytest.approx(expected, abs=0.01), used)


def test_a_file_without_the_weights_stops_a_refit_and_is_scored_unweighted(nsdt, table):
    replace(churn.model().refit(table, table["churn"]), sample_weight="absent").save("model.json")
    for command in COMMANDS:
        result = nsdt(*command)
        assert (result.status, "or --unweighted" in result.err) == (1, True)
    for command in ("evaluate", "drift", "report"):
        result = nsdt(command, *FILES[:2])
        assert (result.status, "unweighted" in result.out + result.err) == (0, True)


def test_weights_count_in_later_commands_as_repeated_rows_do(nsdt, table):
    replace(churn.model(), sample_weight="weight").save("model.json")
    nsdt("refit", *FILES)
    table = table.assign(weight=np.where(table["age"] < 40, 3, 1))
    table.to_csv("rows.csv", index=False)
    table.loc[table.index.repeat(table["weight"])].to_csv("repeated.csv", index=False)
    for command in ("evaluate", "drift"):
        title, *weighted = nsdt(command, "new.json", "rows.csv").out.splitlines()
        repeated = nsdt(command, "new.json", "repeated.csv", "--unweighted").out.splitlines()
        assert ("weighted by 'weight'" in title, weighted) == (True, repeated[1:])
    pages = []
    for arguments in (["rows.csv"], ["repeated.csv", "--unweighted"]):
        nsdt("report", "new.json", *arguments)
        pages.append(
            re.search(r"<dt>AUC</dt><dd>[\d.]+", Path("report.html").read_text("utf-8"))[0]
        )
    assert pages[0] == pages[1]


def test_predict_compares_weighted_rows_with_weighted_training(nsdt, table):
    table.assign(weight=np.where(table["age"] < 30, 50, 1)).to_csv("rows.csv", index=False)
    nsdt("refit", *FILES, "--sample-weight", "weight")
    assert nsdt("predict", "new.json", "rows.csv", "--out", "p.csv").err == ""
    table.drop(columns="weight").to_csv("rows.csv", index=False)
    assert "'age' has moved" in nsdt("predict", "new.json", "rows.csv", "--out", "p.csv").err
