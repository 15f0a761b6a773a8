import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from nsdt.datasets.file import load
from nsdt.errors import InputError
from nsdt.records.store import read_records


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
        ({"drop": "since", "positive": "maybe"}, "the labels are 'no', 'yes'"),
        ({"drop": "since", "missing": {"Churn": "no"}}, "must have two classes"),
        ({"numeric": "since"}, r"not a number.*without dataset\.numeric"),
        ({"seperator": ";"}, "'seperator'"),
    ],
)
def test_messages_name_config_keys(path, options, message):
    with pytest.raises(InputError, match=message):
        load(path, "Churn", **options)


def test_a_file_runs_through_the_app_and_its_record_holds_no_path(tmp_path):
    x = np.random.default_rng(0).normal(size=200)
    table = pd.DataFrame({"x": x, "Churn": np.where(x > 0, "yes", "no")})
    table.to_csv(tmp_path / "own.csv", index=False)
    app = "from nsdt.experiments.app import main; main()"
    choices = ["dataset=file", f"dataset.path={tmp_path / 'own.csv'}", "dataset.target=churn"]
    choices += ["model=dtree", "budget=smoke", "logger=none", "results_dir=results"]
    subprocess.run([sys.executable, "-c", app, *choices], cwd=tmp_path, check=True)
    (record,), faults = read_records(tmp_path / "results")
    assert (record.dataset, record.overrides, faults) == ("file", {}, [])
    assert tmp_path.name not in record.model_dump_json()
