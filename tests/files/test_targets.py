"""The columns that are not features: the target, the group and the time."""

import pandas as pd
import pytest

from nsdt.errors import InputError
from nsdt.files.options import ReadOptions
from nsdt.files.reader import read_training
from nsdt.files.scoring import read_scoring
from nsdt.table.columns import NumericColumn

X, Y = (NumericColumn(name, (), 0, 1) for name in "xy")


@pytest.fixture
def with_target(write):
    return lambda cells: write("x,y\n" + "".join(f"0.5,{cell}\n" for cell in cells))


def later(path, **options):
    return list(read_scoring(path, [X], ReadOptions(**options), target=Y))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["1.0", " 2", "1"], [1, 2, 1]),
        (["yes ", "no", "yes", "Yes", "-"], ["yes", "no", "yes", "yes"]),
        (["None", "Fraud", ""], ["None", "Fraud"]),
        (["a", "b", "c"], ["a", "b", "c"]),
    ],
)
def test_labels(with_target, labels, expected):
    assert read_training(with_target(labels), "y").y.tolist() == expected


@pytest.mark.parametrize("blank", ["", "-"])
def test_a_count_with_blanks_and_no_zeros_raises_a_question(with_target, blank):
    path = with_target([1, 2, 1, 3, *[blank] * 16])
    question = r"blank in 16 of 20 rows \(the first on line 6\).*--blank-target zero"
    for task in ("regression", "multiclass"):
        with pytest.raises(InputError, match=question):
            read_training(path, "y", task=task)
    with pytest.raises(InputError, match=question):
        later(path)
    for meaning, mean in [("zero", 0.35), ("skip", 1.75)]:
        options = ReadOptions(blank_target=meaning)
        assert read_training(path, "y", options, task="regression").y.mean() == mean
        assert later(path, blank_target=meaning)[0].y.mean() == mean


@pytest.mark.parametrize("dtype", ["Int64", "float64", "str", "category"])
def test_typed_blanks_become_zeros(write, dtype):
    frame = pd.DataFrame({"x": 0.5, "y": pd.Series([1, None, 2], dtype="Int64").astype(dtype)})
    options = ReadOptions(blank_target="zero")
    y = read_training(write(frame.to_parquet()), "y", options, task="regression").y
    assert y.tolist() == [1, 0, 2]


@pytest.mark.parametrize(
    "cells", [[0, 1, 2, *[""] * 9], [1, 2, 3] * 200 + [""] * 4, [2.5, 7.25] * 20 + [""] * 5]
)
def test_other_blank_targets_are_left_out(with_target, cells):
    n_given = len(cells) - cells.count("")
    assert len(read_training(with_target(cells), "y", task="regression").y) == n_given
    assert len(later(with_target(cells))[0].y) == n_given


def test_none_beside_two_labels_raises_a_question(with_target):
    path = with_target(["mild", "severe", "None"] * 5)
    with pytest.raises(InputError, match=r"--task multiclass.*--blank-target skip"):
        read_training(path, "y", task="infer")
    assert read_training(path, "y", task="multiclass").y.nunique() == 3
    assert len(read_training(path, "y", ReadOptions(blank_target="skip"), task="infer").y) == 10


def test_a_code_that_only_rows_without_a_target_have_is_matched(write):
    path = write("x,y\n1.5,2.5\n-200,-200\n2.5,0\n")
    options = ReadOptions(missing={"x": ("-200",), "y": ("-200",)})
    table = read_training(path, "y", options, task="regression")
    assert table.notices == ["left out 1 row with no 'y' (the first on line 3)"]
    assert later(path, missing=options.missing)[0].unmatched_codes == []


def test_the_group_and_the_time_are_not_features(write):
    text = "who,when,x,y\nann,25/01/2024,1,0\n,01/02/2024,2,1\nbob,,3,\n"
    table = read_training(write(text), "y", group="Who", time="when")
    assert [column.kind for column in table.taken] == ["group", "time", "number", "target"]
    assert table.groups.isna().to_dict() == {2: False, 3: True}
    assert table.time.dt.month.tolist() == [1, 2]
    with pytest.raises(InputError, match="on line 4, and --time needs a date or a number"):
        read_training(write(text.replace(",3,", ",3,1")), "y", time="when")


def test_many_blanks_among_gains_and_losses_raise_a_question(write):
    rows = [f"{i % 7},{'' if i % 2 else i - 20.5}" for i in range(60)]
    with pytest.raises(InputError, match="never 0; give --blank-target zero"):
        read_training(write("\n".join(["x,y", *rows])), "y", task="regression")
