"""The questions that a training file raises before any fit."""

import numpy as np
import pandas as pd
import pytest

from nsdt.errors import InputError
from nsdt.files.options import ReadOptions
from nsdt.files.problem import read_problem

RNG = np.random.default_rng(0)
WHO = np.arange(150).repeat(6)
LABELS = RNG.integers(2, size=150)[WHO]
SPEND = RNG.random(900)


@pytest.fixture
def read(tmp_path):
    def read(columns, options=None, **roles):
        pd.DataFrame(columns).to_csv(tmp_path / "rows.csv", index=False)
        return read_problem(tmp_path / "rows.csv", "y", options, **roles)[1]

    return read


@pytest.mark.parametrize(
    "y",
    [LABELS, LABELS ^ (RNG.random(900) < 0.03), RNG.normal(size=150)[WHO] + SPEND / 10],
    ids=["constant", "nearly constant", "amount"],
)
@pytest.mark.parametrize(
    ("name", "cells", "keep"),
    [("holder", [f"h{n}" for n in WHO], "categorical"), ("holder", 1000 + 7 * WHO, "numeric")],
    ids=["text", "numbers"],
)
def test_a_column_of_customers_raises_the_question_of_groups(read, y, name, cells, keep):
    table = {name: cells, "spend": SPEND, "y": y}
    with pytest.raises(InputError, match=f"--group '{name}'.*--drop, or to --{keep}"):
        read(table)
    assert list(read(table, group=name).frame) == ["spend"]
    assert list(read(table, ReadOptions(drop=(name,))).frame) == ["spend"]
    assert list(read(table, ReadOptions(**{keep: (name,)})).frame) == [name, "spend"]


@pytest.mark.parametrize(
    ("name", "cells"), [("contact", [f"h{n}@x.org" for n in WHO]), ("customer_id", WHO)]
)
def test_dropping_a_persons_id_suggests_groups(tmp_path, name, cells):
    path = tmp_path / "rows.csv"
    pd.DataFrame({name: cells, "spend": SPEND, "y": LABELS}).to_csv(path, index=False)
    (notice,) = read_problem(path, "y", ReadOptions(drop=(name,)))[0].notices
    assert f"give --group {name!r} instead" in notice


def test_a_second_name_for_the_groups_is_no_feature_either(read):
    table = {"key": WHO, "holder": [f"h{n}" for n in WHO], "salary": 7 * WHO, "y": LABELS}
    with pytest.raises(InputError, match=r"column 'holder'.*give it to --drop"):
        read(table, group="key")
    assert list(read(table, ReadOptions(drop=("holder",)), group="key").frame) == ["salary"]


@pytest.mark.parametrize(
    ("cells", "y"),
    [
        (WHO, WHO > 60),
        (WHO, WHO**2.0),
        ([f"p{n}" for n in WHO], RNG.integers(2, size=900)),
        ([f"p{n}" for n in WHO], WHO == 7),
        ([f"r{n % 30}" for n in WHO], WHO % 30 < 15),
        (WHO * (np.arange(900) % 6 < 2), LABELS),
    ],
    ids=[
        "a step",
        "a curve",
        "the label varies",
        "one rare level",
        "a few large levels",
        "mostly 0",
    ],
)
def test_an_ordinary_column_raises_no_question(read, cells, y):
    assert list(read({"x": cells, "spend": SPEND, "y": y}).frame) == ["x", "spend"]


def test_a_typing_error_does_not_make_a_third_class(read):
    table = {"spend": SPEND, "y": ["no", "yes"] * 449 + ["no", "yse"]}
    with pytest.raises(InputError, match=r"'yse' \(the first on line 901\)"):
        read(table)
    assert read(table, task="multiclass").target.labels == ("no", "yes", "yse")
    assert read(table, ReadOptions(missing={"y": ("yse",)})).target.labels == ("no", "yes")
