import re
import shlex
from collections import defaultdict
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from nsdt import RuleSet
from nsdt.datasets import planted
from tests.rules.printed import probabilities_from_text

TUTORIAL = Path(__file__).parents[2] / "docs/own-table/tutorial.md"
FIT = ("fit", "rows.csv", "--out", "model.json", "--target")


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = planted.load(n_rows=300)
    table = data.X.assign(y=np.where(data.y, 7, 2))
    table.to_csv("rows.csv", index=False)
    return table


def features_of_positive_rules(rules):
    return [
        {c.column.name for c in rule.conditions if ": " not in c.reading}  # with a threshold
        for rule in rules
        if rule.weight > 0
    ]


def assert_has_the_planted_conditions(rules):
    """Each set is the planted one, and each ramp is a narrow one around the planted cut-off."""
    found = {c.column.name: c for rule in rules for c in rule.conditions}
    for truth in (condition for rule in planted.RULES for condition in rule.conditions):
        condition = found.pop(truth.feature)
        column = condition.column
        if truth.operator == "in":
            cells = pd.Series(column.levels)
        else:
            cells = truth.value + np.array([-0.03, 0.03]) * (column.high - column.low)
        table = pd.DataFrame({column.name: cells})
        truths = condition.truth(column.read(table[column.name]))
        np.testing.assert_allclose(truths, truth.holds(table), atol=0.1, err_msg=str(condition))
    assert not found


def test_the_tutorial_runs_and_finds_the_planted_rules(nsdt):
    outputs, text = defaultdict(list), TUTORIAL.read_text("utf-8")
    for language, code in re.findall(r"```(\w*)\n(.*?)```", text, re.S):
        if language == "python":
            exec(code, {})
        for line in code.splitlines() if language == "bash" else []:
            _, command, *arguments = shlex.split(line)
            result = nsdt(command, *arguments)
            assert result.status == 0, line
            assert result.err == "" or "gnsdt" in line  # whose curves may turn back, with a warning
            outputs[command].append(result.out)
    assert len(outputs) == 9
    assert outputs["drift"][0].count("stable") > 6
    assert re.search("customer_id +left out", outputs["fit"][0])
    # The planted cut-off lies between 40 and 41; the ramp's width depends on the processor.
    assert re.search(
        "age below (39|40)…(41|42)\n    and  plan in {basic, trial}", outputs["rules"][0]
    )
    assert "age ≤ 39" in outputs["rules"][-1]
    first, *_, refitted = (float(re.search(r"recall +(\S+)", o)[1]) for o in outputs["evaluate"])
    assert refitted < first - 0.1

    rules, checked, gnsdt = (RuleSet.load(f"{name}.json") for name in ("model", "checked", "gnsdt"))
    assert (rules.target, rules.labels) == ("churn", ("stayed", "left"))
    patterns = [{"debt_ratio", "income"}, {"age", "plan"}, {"region", "tenure"}]
    assert features_of_positive_rules(rules) == patterns
    assert_has_the_planted_conditions(rules)
    assert sorted(map(sorted, features_of_positive_rules(checked))) == sorted(
        map(sorted, patterns[:2])
    )
    assert (len(rules), len(checked), len(gnsdt) <= 16) == (3, 2, True)
    assert all(features in features_of_positive_rules(gnsdt) for features in patterns)
    assert rules.notes["n_training_rows"] == 3000
    for model, n_rows in ((rules, 600), (gnsdt, 1000)):
        for scores in model.notes["scores"].values():
            assert (scores["n_rows"], scores["auc"] > 0.85) == (n_rows, True)
    new, predictions = pd.read_csv("new_customers.csv"), pd.read_csv("predictions.csv")
    assert (predictions["prediction"] == new["churn"]).mean() > 0.85
    assert predictions["reason_1"].isin(planted.IRRELEVANT).mean() < 0.05
    assert checked.digest in Path("score.sql").read_text("utf-8")

    pd.read_csv("customers.csv")[::-1].to_parquet("copy.parquet")
    assert "this is the training file" in nsdt("evaluate", "model.json", "copy.parquet").err


def test_options_reach_the_model_and_its_notes(nsdt, table):
    table.assign(refund=table["y"] * 10).to_csv("rows.csv", index=False, sep="|")
    test = table[:30].assign(refund=table["y"] * 10, debt_ratio=0.123456)
    test.to_csv("test.csv", index=False, sep="|")
    options = "--model nsdt --max-rules 2 --class-weight balanced --seed 3 --positive 2"
    reading = "--test test.csv --drop height --categorical visits --missing age=18,19"
    result = nsdt(*FIT, "Y", *options.split(), *reading.split(), "--separator", "|")
    assert result.status == 0, result.err
    assert "'refund' alone predicts the target almost perfectly" in result.err
    assert "the scores are rough" in result.err
    assert "Scores on 30 rows of test.csv" in result.out

    rules = RuleSet.load("model.json")
    columns = {column.name: column for column in rules.columns}
    assert (rules.target, rules.labels) == ("y", (7, 2))
    assert "height" not in columns
    assert columns["visits"].type == "categorical"
    assert columns["age"].missing_share > 0
    assert rules.notes["n_training_rows"] == 300
    assert columns["age"].cell_format.missing_codes == ("18", "19")
    assert rules.notes["options"].items() > {"model": "nsdt", "max_rules": 2, "seed": 3}.items()
    assert "overstate" in rules.notes["cautions"][-1]
    nsdt("report", "model.json", "test.csv")
    assert "overstate" in Path("report.html").read_text("utf-8")
    assert rules.notes["scores"]["nsdt"]["auc"] == 1
    assert re.search("AUC +1.000", nsdt("evaluate", "model.json", "test.csv").out)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["plann"], "did you mean 'plan'"),
        (["debt_ratio", "--task", "multiclass"], "past the limit of 100"),
        (["debt_ratio", "--class-weight", "balanced"], "--class-weight needs classes"),
        (["visits"], "give --task multiclass or --task regression"),
        (["visits", "--loss", "gamma"], "needs amounts above 0"),
        (["visits", "--loss", "huber"], "squared_error, poisson or gamma, not 'huber'"),
        (["visits", "--exposure", "visits"], "cannot be the target and the exposure"),
        (["age", "--exposure", "visits"], "an exposure must be a number above 0"),
        (["age", "--sample-weight", "plan"], "on line 2, which is not a number"),
        (["plan", "--task", "binary"], "has 5 classes"),
        (["plan", "--task", "regression"], "give --task multiclass"),
        (["plan", "--increasing", "age"], "has 5 classes with a score each"),
        (["y", "--task", "binary", "--loss", "gamma"], "leave one of them out"),
        (["y", "--model", "gnsdt", "--max-interactions", "0"], "need --model ramp_rules"),
        (["y", "--increasing", "agee"], "did you mean 'age'"),
        (["y", "--increasing", "age", "--decreasing", "age"], "choose one"),
        (["y", "--increasing", "plan"], "no order"),
        (["y", "--increasing", "age"], "give --positive 2 or --positive 7"),
        (["y", "--group", "plan", "--time", "age"], "leave one of them out"),
        (["y", "--group", "plan", "--cv", "9"], "leave some groups for each fold"),
        (["y", "--cv", "1"], "--cv must be from 2"),
        (["y", "--special", "age=old"], "--special takes numbers"),
        (["y", "--special", "age=999"], "which no row has"),
        (["y", "--special", "plan=1"], "has no order"),
        (["y", "--no-interaction", "agee"], "did you mean 'age'"),
        (["y", "--missing", "y=7"], "only one class"),
        (["y", "--positive", "yes"], "--positive must be 2 or 7, not 'yes'"),
        (["y", "--numeric", "plan"], "which is not a number"),
        (["y", "--model", "forest"], "not 'forest'"),
        (["y", "--class-weight", "even"], "none or balanced"),
        (["y", "--test", "absent.csv"], "absent.csv"),
        (["y", "--out", "rows.csv"], "one of the inputs"),
        (["y", "--out", "rows.csv/model.json"], "not a writable folder"),
    ],
)
def test_bad_input_is_refused_before_training(nsdt, arguments, message):
    result = nsdt(*FIT, *arguments)
    assert (result.status, result.out, len(result.err.splitlines())) == (1, "", 1)
    assert message in result.err
    assert not Path("model.json").exists()


@pytest.mark.parametrize("contents", [b"", b"a,y\n", bytes(range(256))])
def test_an_empty_or_binary_file_is_refused(nsdt, contents):
    Path("rows.csv").write_bytes(contents)
    result = nsdt(*FIT, "y")
    assert (result.status, len(result.err.splitlines())) == (1, 1)
    assert "rows.csv" in result.err


@pytest.mark.parametrize("model", ["ramp_rules", "gnsdt"])
def test_a_class_of_one_row_fits(nsdt, table, model):
    table[:40].assign(y=[1] + [0] * 39).to_csv("rows.csv", index=False)
    result = nsdt(*FIT, "y", "--model", model, "--max-rules", 2)
    assert result.status == 0, result.err
    assert re.search("AUC +undefined", result.out)


@pytest.mark.parametrize(
    ("cell", "code", "plain"),
    [("{}/01/2020", "31/12/1900", "1900-12-31"), ("{}%", "999%", "9.99")],
)
def test_a_code_is_stored_under_the_files_name_and_in_its_plain_spelling(
    nsdt, table, cell, code, plain
):
    cells = [cell.format(1 + row % 28) if row % 5 else code for row in range(len(table))]
    table.assign(Since=cells).to_csv("rows.csv", index=False)
    nsdt(*FIT, "y", "--missing", f"since={code}", "--max-rules", 2, "--max-conditions", 1)
    since = RuleSet.load("model.json").columns[-1]
    assert (since.name, since.cell_format.missing_codes) == ("Since", (code, plain))


def test_a_code_stays_out_of_a_column_whose_name_differs_in_case(nsdt, table):
    rows = pd.DataFrame({"t": np.arange(300) % 5, "T": table["y"] - 2, "y": table["y"]})
    rows.to_csv("rows.csv", index=False)
    nsdt(*FIT, "y", "--missing", "t=0")
    assert RuleSet.load("model.json").predict(rows[["t", "T"]]).tolist() == rows["y"].tolist()


def test_fit_points_to_gnsdt_only_when_the_plain_tree_is_far_ahead(nsdt):
    values = np.random.default_rng(0).integers(0, 2, (600, 2))
    rows = pd.DataFrame(values, columns=["a", "b"]).assign(y=values.sum(axis=1) % 2)
    rows.to_csv("rows.csv", index=False)
    assert "try --model gnsdt" in nsdt(*FIT, "y", "--max-conditions", 1).err
    assert "try --model gnsdt" not in nsdt(*FIT, "y").err


@pytest.fixture
def X():
    data = planted.load(n_rows=1000)
    data.X.assign(churn=np.where(data.y, "yes", "no")).to_csv("rows.csv", index=False)
    return data.X


def test_ramp_rules_go_through_every_command(nsdt, X):
    options = ("--max-rules", 5, "--max-conditions", 2, "--decreasing", "Debt_Ratio")
    assert nsdt(*FIT, "churn", *options, "--max-interactions", 1, "--intervals").status == 0
    rules = RuleSet.load("model.json")
    assert sum(len(rule.conditions) > 1 for rule in rules) == 1
    assert rules.card_statistics.interval_level == 0.9
    assert 2 <= len(rules) <= 5
    assert max(len(rule.conditions) for rule in rules) == 2
    low, high = (rules.decision_function(X.assign(debt_ratio=x)) for x in (0.1, 0.9))
    assert (high <= low + 1e-12).all()  # against the planted rule, as asked

    assert (
        nsdt("refit", "model.json", "rows.csv", "--drop-rule", 1, "--out", "new.json").status == 0
    )
    new = RuleSet.load("new.json")
    assert {rule.conditions for rule in new} <= {rule.conditions for rule in rules.rules[1:]}
    assert "scores" not in new.notes
    assert new.rules[0].conditions[0].column.name in nsdt("rules", "new.json").out
    assert "training file" in nsdt("evaluate", "new.json", "rows.csv").err
    for command in (
        ("explain", "new.json", "rows.csv", "--row", 1),
        ("predict", "new.json", "rows.csv", "--out", "p.csv", "--reasons", 2),
        ("report", "new.json", "rows.csv", "--out", "report.html"),
        ("export", "new.json", "--sql", "--table", "t"),
    ):
        assert nsdt(*command).status == 0
    write = ("rules", "new.json", "--out", "rules.txt")
    assert [nsdt(*write).status for _ in range(2)] == [0, 0]
    edited = Path("rules.txt").read_text("utf-8") + "# to be checked\n"
    Path("rules.txt").write_text(edited, "utf-8")
    assert "edit" in nsdt(*write).err
    assert Path("rules.txt").read_text("utf-8") == edited
    assert nsdt("rules", "model.json", "--out", "other.txt").status == 0
    assert nsdt(*write[:-1], "other.txt").status == 0
    assert Path("other.txt").read_text("utf-8") == new.to_text()

    points = ("rules", "model.json", "--points", "600,50,20")
    assert nsdt(*points).out == rules.describe(points=(600, 50, 20)) + "\n"
    assert nsdt(*points, "--out", "card.xlsx").status == 0
    sheets = pd.read_excel("card.xlsx", sheet_name=None, header=None, engine="calamine").values()
    assert any("points" in sheet.to_csv() for sheet in sheets)
    assert nsdt(*points, "--out", "card.xlsx").status == 0
    book = openpyxl.load_workbook("card.xlsx")
    book.active["Z1"] = "agreed"
    book.save("card.xlsx")
    assert "may hold edits" in nsdt(*points, "--out", "card.xlsx").err
    assert openpyxl.load_workbook("card.xlsx").active["Z1"].value == "agreed"
    assert "has no points" in nsdt(*points, "--out", "card.txt").err
    assert "three numbers" in nsdt(*points[:-1], "600").err


def test_the_listed_rules_are_the_model_with_dates_gaps_and_odd_names(nsdt, X, monkeypatch):
    monkeypatch.setenv("COLUMNS", "10000")
    X = pd.DataFrame(
        {
            "born": pd.Timestamp("2025-01-01") - pd.to_timedelta(365 * X["age"], unit="D"),
            "plan; in force": X["plan"].astype(str).replace({"basic": "other", "trial": "a, b"}),
            'debt "ratio"': X["debt_ratio"],
            "income above tax": X["income"],
        }
    ).dropna()
    X.assign(churn=pd.read_csv("rows.csv")["churn"]).to_csv("rows.csv", index=False)
    assert nsdt(*FIT, "churn").status == 0
    rules = RuleSet.load("model.json")
    assert {c.column.name for rule in rules for c in rule.conditions} == set(X)

    new = X[:200].mask(np.random.default_rng(0).random((200, 4)) < 0.2)
    new.iloc[::9, 2] = np.inf
    for text in (nsdt("rules", "model.json").out, str(rules)):
        from_text = probabilities_from_text(text, new)
        np.testing.assert_allclose(from_text, rules.predict_proba(new)[:, 1], atol=1e-6, rtol=0)
