import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from nsdt.datasets.dataset import Dataset
from nsdt.datasets.file import load
from nsdt.datasets.splits import split_rows
from nsdt.errors import InputError
from nsdt.records.store import read_records, rules_path
from nsdt.ruleset import RuleSet


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "churn.csv"
    path.write_text("since,fee,plan,Churn\n02/01/1970,-9,1,yes\n03/01/1970,2.5,2,no\n")
    return path


def test_options_apply_and_dates_become_numbers(path):
    dataset = load(path, "churn", day_first=True, categorical="plan", missing={"fee": [-9]})
    expected = {"since": [86400.0, 172800.0], "fee": [np.nan, 2.5]}
    expected["plan"] = pd.Categorical(["1", "2"])
    pd.testing.assert_frame_equal(dataset.X, pd.DataFrame(expected))
    assert dataset.y.tolist() == [1, 0]
    assert load(path, "churn", positive="No", drop=["since"]).y.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "dataset.day_first=true or false"),
        ({"drop": "sinse"}, r"given to dataset\.drop\); did you mean 'since'"),
        ({"drop": "since", "positive": "maybe"}, "dataset.positive must be 'no' or 'yes'"),
        ({"drop": "since", "missing": {"Churn": "no"}}, "only one class"),
        ({"numeric": "since"}, r"not a number.*without dataset\.numeric"),
        ({"seperator": ";"}, "'seperator'"),
    ],
)
def test_messages_name_config_keys(path, options, message):
    with pytest.raises(InputError, match=message):
        load(path, "Churn", **options)


@pytest.fixture
def claims(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=300).round(2), "n": rng.poisson(1, 300)})
    table = table.assign(years=rng.uniform(0.5, 1, 300).round(2), who=np.arange(300) // 3)
    table = table.assign(grade=np.resize(list("cab"), 300), day=rng.permutation(300) * 7)
    table.to_csv(tmp_path / "claims.csv", index=False)
    return tmp_path / "claims.csv", table


def test_classes_amounts_and_counts_with_exposure(claims):
    path, table = claims
    classes, amounts = load(path, "grade"), load(path, "x")
    assert (classes.task, classes.y[:3].tolist()) == ("multiclass", [2, 0, 1])
    assert (amounts.task, amounts.y.tolist()) == ("regression", table["x"].tolist())
    counts = load(path, "n", exposure="years")
    assert (counts.loss, counts.exposure.tolist()) == ("poisson", table["years"].tolist())
    assert counts.y == pytest.approx(table["n"])
    assert "years" not in counts.X
    with pytest.raises(InputError, match=r"dataset\.task=multiclass or dataset\.task=regression"):
        load(path, "n")


def test_a_split_follows_the_group_or_the_time(claims):
    path, table = claims
    split = split_rows(load(path, "x", group="who"), 0)
    assert set(table["who"][split.train]).isdisjoint(table["who"][[*split.val, *split.test]])
    split = split_rows(load(path, "x", time="day"), 0)
    assert table["day"][split.test].min() > table["day"][[*split.train, *split.val]].max()


def test_copies_of_a_row_stay_together_and_only_they_change_the_fingerprint(claims):
    path, table = claims
    dataset = load(path, "x")
    assert dataset.fingerprint == Dataset(dataset.X, dataset.y, task="regression").fingerprint
    pd.concat([table, table]).to_csv(path, index=False)
    split = split_rows(load(path, "x"), 0)
    assert set(split.train % 300).isdisjoint([*split.val % 300, *split.test % 300])


def test_a_split_divides_counts(tmp_path):
    path = tmp_path / "cells.csv"
    path.write_text("grade,bad,n\nA,0,990\nA,1,10\nB,0,900\nB,1,100\n")
    dataset = load(path, "bad", sample_weight="n")
    split = split_rows(dataset, 0)
    for part, share in [(split.train, 0.7), (split.test, 0.2)]:
        rows = dataset.rows.take(part)
        assert rows.sample_weight.sum() == pytest.approx(2000 * share, abs=2)
        assert rows.y[rows.frame["grade"] == "B"].mean() == pytest.approx(0.1, abs=0.02)


def test_a_file_runs_through_the_app_and_its_record_holds_no_path(tmp_path):
    x = np.random.default_rng(0).normal(size=200)
    table = pd.DataFrame({"x": x, "Churn": np.where(x > 0, "yes", "no")})
    table.to_csv(tmp_path / "own.csv", index=False)
    app = "from nsdt.experiments.app import main; main()"
    choices = ["dataset=file", f"dataset.path={tmp_path / 'own.csv'}", "dataset.target=churn"]
    choices += ["model=ramp_rules", "budget=smoke", "logger=none", "results_dir=results"]
    subprocess.run([sys.executable, "-c", app, *choices], cwd=tmp_path, check=True)
    (record,), faults = read_records(tmp_path / "results")
    assert (record.dataset, record.overrides, faults) == ("own", {}, [])
    notes = RuleSet.load(rules_path(tmp_path / "results", record)).notes
    assert notes["class_names"] == ["no", "yes"]
    assert tmp_path.name not in record.model_dump_json()
