from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nsdt.errors import InputError
from nsdt.files import layout
from nsdt.files.fingerprint import fingerprint
from nsdt.files.options import ReadOptions
from nsdt.files.reader import read_training
from nsdt.files.scoring import read_scoring
from nsdt.ruleset import RuleSet
from nsdt.table.cells import CellFormat
from nsdt.table.columns import CategoricalColumn, NumericColumn
from nsdt.table.schema import learn_columns
from nsdt.workflow.scoring import read_labelled

AGE = NumericColumn("age", edges=(), low=18, high=90, usual=40)
SINCE = NumericColumn("since", edges=(), low=0, high=1, is_date=True)
PLAN = CategoricalColumn("plan", ("1", "007", "Gold", "None", "True", "a", "A"))
FLAG = CategoricalColumn("y", ("0", "1"))


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(layout, "N_BATCH_CELLS", 12)


def test_cells_are_read_with_the_stored_types(write):
    path = write("ID, Since ,AGE\n007,2024-01-02,30\n1e3,soon,old\n,,\nNA,,-999\n")
    options = ReadOptions(missing={"age": ("-999",), "absent": ("0",)})
    (chunk,) = read_scoring(path, [AGE, SINCE], options, keep=["id"])
    np.testing.assert_array_equal(chunk.X["age"], [30, np.nan, np.nan])
    assert chunk.X["since"].tolist() == [pd.Timestamp("2024-01-02"), pd.NaT, pd.NaT]
    np.testing.assert_array_equal(chunk.reading.values["age"], chunk.X["age"])
    for name in ("age", "since"):
        assert chunk.reading.unreadable[name].tolist() == [False, True, False]
    assert chunk.kept["id"].tolist() == ["007", "1e3", "NA"]
    assert chunk.y is None


def test_levels_match_the_stored_ones_where_only_one_is_meant(write):
    expected = {"1.0": "1", "7": "007", " GOLD": "Gold", "None": "None", "TRUE": "True"}
    expected |= {"a": "a", "A": "A", "new": "new", "NA": "-", "": "-"}
    (chunk,) = read_scoring(write("plan,x\n" + ",0\n".join(expected) + ",0"), [PLAN])
    assert chunk.X["plan"].astype("str").fillna("-").tolist() == list(expected.values())


def test_a_missing_column_is_named_with_the_nearest(write):
    with pytest.raises(InputError, match=r"no column 'age'.*did you mean 'ages'"):
        list(read_scoring(write("ages,plan\n1,a\n"), [AGE, PLAN]))


def test_a_row_with_only_its_id_is_scored(write):
    (chunk,) = read_scoring(write("id,age,plan\nann,,\nbob,3,a\n"), [AGE, PLAN], keep=["id"])
    assert chunk.kept["id"].tolist() == ["ann", "bob"]


def test_labels_are_spelled_as_the_model_does_and_unknown_ones_stay(write):
    path = write("age,y\n1,YES\n2,\n3,no.\n")
    (chunk,) = read_scoring(path, [AGE], target=CategoricalColumn("y", ("no", "yes")))
    assert chunk.y.to_dict() == {0: "yes", 2: "no."}
    assert chunk.X["age"].to_dict() == {0: 1, 2: 3}
    assert chunk.n_unlabelled == 1


def test_a_chunk_without_any_label_is_empty(write):
    path = write("age,since,plan,y\n1,2024-01-01,a,\n")
    (chunk,) = read_scoring(path, [AGE, SINCE, PLAN], target=FLAG)
    assert (len(chunk.X), len(chunk.y), chunk.n_unlabelled) == (0, 0, 1)


def test_digits_of_other_scripts_are_read(write):
    text = "age,since\n\u0663,\u0662\u0665/\u0662/2024\n\uff14\uff12,2024年2月25日\n"
    (chunk,) = read_scoring(write(text), [AGE, SINCE])
    assert chunk.X["age"].tolist() == [3, 42]
    assert chunk.X["since"].tolist() == [pd.Timestamp("2024-02-25")] * 2


def test_percent_signs_are_refused_where_training_had_plain_numbers(write):
    with pytest.raises(InputError, match="'35%' on line 2"):
        list(read_scoring(write("age,x\n35%,0\n"), [AGE]))


@pytest.mark.parametrize("save", [lambda t: t.to_csv(index=False), lambda t: t.to_parquet()])
def test_chunks_keep_the_order_and_add_up_to_the_training_fingerprint(write, small_chunks, save):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": np.arange(30) + 2**60, "x": rng.normal(size=30)})
    frame = frame.assign(plan=rng.choice(["a", "b", "NA"], 30), y=[0, 1, None] * 10)
    path = write(save(frame))
    table = read_training(path, "y")
    chunks = list(read_scoring(path, learn_columns(table.X), keep=["id"], target=FLAG))
    assert len(chunks) == 10
    assert pd.concat(c.X["x"] for c in chunks).equals(frame.dropna()["x"])
    assert [int(i) for c in chunks for i in c.kept["id"]] == frame.dropna()["id"].tolist()
    rules = RuleSet(learn_columns(table.X), "y", (0, 1), 0.0, ())
    assert read_labelled(rules, path, ReadOptions()).fingerprint == table.fingerprint
    assert fingerprint(table.X[1:], table.y[1:]) != table.fingerprint


def test_a_version_1_model_follows_what_earlier_chunks_showed(write, small_chunks):
    path = write("age;since\n" + "1,5;25/01/2024\n" * 6 + "1.234;01/02/2024\n")
    older = [replace(c, cell_format=CellFormat(is_recorded=False)) for c in (AGE, SINCE)]
    _, last = read_scoring(path, older)
    assert last.X.iloc[0].tolist() == [1234, pd.Timestamp("2024-02-01")]


def test_other_rows_never_turn_decimals_into_thousands(write, small_chunks):
    for rows in ("1,5\t0\n" * 6 + "1.234\t0\n", "1\t0\n" * 6 + "1.234\t0,25%\n"):
        with pytest.raises(InputError, match=r"on line 8.*--decimal"):
            list(read_scoring(write("age\tunused\n" + rows), [AGE]))


def test_a_model_of_iso_dates_takes_the_order_that_a_column_shows(write, small_chunks):
    _, last = read_scoring(write("since,x\n" + "30/10/2022,0\n" * 6 + "12/01/2021,0\n"), [SINCE])
    assert last.X["since"].tolist() == [pd.Timestamp("2021-01-12")]
    assert SINCE.format(SINCE.read(pd.Series(["30/10/2022", "12/01/2021"]))[1]) == "2021-01-12"
    with pytest.raises(InputError, match="--day-first or --month-first"):
        list(read_scoring(write("since,x\n12/01/2021,0\n"), [SINCE]))


def test_a_chunk_arrives_before_the_rest_is_read(write, small_chunks):
    chunks = read_scoring(write("age,x\n" + "1,0\n" * 500 + "1,2,3\n"), [AGE])
    assert len(next(chunks).X) == 6
    with pytest.raises(InputError, match="line 502"):
        list(chunks)


@pytest.mark.parametrize("text", ["Gold.", "\uff27old"])
def test_an_unseen_level_that_is_nearly_a_known_one_gets_a_notice(write, text):
    (chunk,) = read_scoring(write(f"plan,x\nGOLD,0\ntin,0\n{text},0\n"), [PLAN])
    (notice,) = chunk.notices
    assert f"{text!r} on line 4, which counts as an unseen level; write 'Gold'" in notice


@pytest.mark.parametrize(
    ("first", "last", "n_rows"), [(",-,-", "3", 2), ("---,----,---", "3", 2), (",-,-", "-", 3)]
)
def test_a_first_row_of_dashes_is_skipped_unless_a_dash_means_missing(write, first, last, n_rows):
    (chunk,) = read_scoring(write(f"id,age,x\n{first}\nann,30,1\nbob,40,{last}\n"), [AGE])
    assert (len(chunk.X), "line 2 (units" in "".join(chunk.notices)) == (n_rows, n_rows == 2)
