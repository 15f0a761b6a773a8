"""predict, evaluate, rules and explain, on a model whose answers are known."""

import re
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy.special import expit

from nsdt.files import layout
from nsdt.rules.conditions import LevelSet
from nsdt.rules.rule import Rule
from nsdt.table.columns import CategoricalColumn
from tests.explain import churn
from tests.rules.hand_built import with_codes

HEADER = "id,plan,age,debt,height,churn\n"
ROWS = "007,basic,30,0.25,170,yes\n=1+1,pro,60,1,170,no\n-5,plus,30,0.75,170,yes\nNA,basic,,0,,\n"
LOGITS = np.array([2.5, -2, -0.5, -2])
PREDICT = ("predict", "model.json", "rows.csv", "--out")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    churn.model().save("model.json")
    Path("rows.csv").write_text(HEADER + ROWS)


@pytest.mark.parametrize("n_batch_rows", [1, 1000])
def test_predict_keeps_order_and_ids_and_escapes_csv_alone(nsdt, monkeypatch, n_batch_rows):
    monkeypatch.setattr(layout, "N_BATCH_CELLS", 6 * n_batch_rows)
    for out in ("out.csv", "out.parquet"):
        result = nsdt(*PREDICT, out, "--keep", "id", "--reasons", 1)
        assert (result.status, result.err) == (0, "")
        assert "4 rows, 25.0% predicted churn = yes" in result.out
    text, typed = pd.read_csv("out.csv", keep_default_na=False), pd.read_parquet("out.parquet")
    assert text["id"].tolist() == ["007", "'=1+1", "-5", "NA"]
    assert typed["id"].tolist() == ["007", "=1+1", "-5", "NA"]
    for frame in (text, typed):
        assert list(frame)[1:] == [
            "prediction",
            "p_no",
            "p_yes",
            "reason_1",
            "reason_1_effect",
            "unseen",
        ]
        assert frame["prediction"].tolist() == ["yes", "no", "no", "no"]
        np.testing.assert_allclose(frame["p_yes"], expit(LOGITS))
        assert frame.iloc[0, -3:-1].tolist() == ["plan", pytest.approx(2.4 + 0.15)]


def test_parquet_ids_keep_their_type_and_every_digit(nsdt):
    ids = pd.array([2**60 + 1, None, 3, 4], dtype="Int64")
    pd.read_csv("rows.csv").assign(id=ids).to_parquet("rows.parquet")
    for out in ("out.parquet", "out.csv"):
        assert not nsdt(
            "predict", "model.json", "rows.parquet", "--keep", "id", "--out", out
        ).status
    written = pd.read_parquet("out.parquet", dtype_backend="numpy_nullable")
    assert written["id"].array.equals(ids)
    assert pd.read_csv("out.csv", dtype={"id": "Int64"})["id"].array.equals(ids)


def test_a_database_export_with_uuids_and_null_decimals(nsdt):
    ids = [UUID(int=number) for number in range(4)]
    ages = [Decimal("30.0"), Decimal("60.0"), Decimal("40.0"), None]
    table = pa.Table.from_pandas(pd.read_csv("rows.csv").drop(columns=["id", "age"]))
    table = table.append_column("id", pa.array([one.bytes for one in ids], pa.uuid()))
    parquet.write_table(table.append_column("age", pa.array(ages)), "rows.parquet")
    nsdt("predict", "model.json", "rows.parquet", "--keep", "id", "--out", "out.csv")
    written = pd.read_csv("out.csv")
    assert written["id"].tolist() == list(map(str, ids))
    np.testing.assert_allclose(written["p_yes"], expit(LOGITS))


def test_the_threshold_moves_predictions(nsdt):
    nsdt(*PREDICT, "out.csv", "--threshold", 0.3)
    assert pd.read_csv("out.csv")["prediction"].tolist() == ["yes", "no", "yes", "no"]


def test_the_missing_codes_of_training_still_apply(nsdt):
    with_codes(churn.model(), age=["30"]).save("model.json")
    nsdt(*PREDICT, "out.csv", "--missing", "debt=0.75,9")
    np.testing.assert_allclose(pd.read_csv("out.csv")["p_yes"], expit([-1.5, -2, -2, -2]))


def test_predict_warns_of_changed_columns_that_the_rules_use(nsdt):
    Path("rows.csv").write_text(HEADER + ROWS + "1,gold,,high,,no\n" * 6)
    result = nsdt(*PREDICT, "out.csv")
    assert result.status == 0
    assert "'age' is missing in 7 of 10 rows (70%), against 0% in training" in result.err
    assert "'plan' is unseen or rare in 6 of 10" in result.err
    assert "'debt' is unreadable in 6 of 10" in result.err
    assert len(result.err.splitlines()) == 3


def test_predict_names_the_values_that_the_model_never_saw(nsdt, monkeypatch):
    monkeypatch.setattr(layout, "N_BATCH_CELLS", 6)  # the first chunk has none
    Path("rows.csv").write_text(HEADER + ROWS + "1,gold,30,high,abc,no\n")
    for name, read in (("out.csv", pd.read_csv), ("out.parquet", pd.read_parquet)):
        assert "In 2 rows, `unseen`" in nsdt(*PREDICT, name).out
        assert read(name)["unseen"].fillna("").tolist() == ["", "", "", "age", "debt; plan"]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_write_past_the_size_limit_names_the_file(nsdt, name):
    resource = pytest.importorskip("resource")
    Path("rows.csv").write_text(
        HEADER + "".join(f"{n},basic,30,0.{n},170,no\n" for n in range(9999))
    )
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, before[1]))
    try:
        result = nsdt(*PREDICT, name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert (result.status, name in result.err, "too large" in result.err) == (1, True, True)
    assert sorted(path.name for path in Path().iterdir()) == ["model.json", "rows.csv"]


@pytest.mark.parametrize("name", ["rows.csv", "rows.xlsx"])
def test_predict_says_when_an_empty_row_shifts_the_later_ones(nsdt, name):
    table = pd.read_csv("rows.csv")
    save = pd.DataFrame.to_csv if name.endswith("csv") else pd.DataFrame.to_excel
    for order, warning in (
        ([0, 1, 8, 9, 2], "warning: skipped empty rows (the first on line 4)\n"),
        ([0, 1, 2, 8, 9], ""),
    ):
        save(table.reindex(order), name, index=False)
        result = nsdt("predict", "model.json", name, "--out", "out.csv")
        assert (result.status, result.err) == (0, warning)
        np.testing.assert_allclose(pd.read_csv("out.csv")["p_yes"], expit(LOGITS[:3]))


def test_a_fault_late_in_the_file_leaves_the_old_output(nsdt, monkeypatch):
    monkeypatch.setattr(layout, "N_BATCH_CELLS", 6 * 50)
    Path("rows.csv").write_text(HEADER + ROWS * 500 + "1,basic,30,0,170,no,too,many\n")
    Path("out.csv").write_text("old")
    assert nsdt(*PREDICT, "out.csv").status == 1
    assert Path("out.csv").read_text() == "old"
    assert len(list(Path().iterdir())) == 3


def test_evaluate_scores_the_labelled_rows(nsdt):
    result = nsdt("evaluate", "model.json", "rows.csv")
    for line in ("AUC +1.000", "balanced accuracy +0.750", "actually yes +1 +1"):
        assert re.search(line, result.out)
    assert result.err == "warning: left out 1 row with no 'churn'\n"
    lower = nsdt("evaluate", "model.json", "rows.csv", "--threshold", 0.3)
    assert re.search("actually yes +0 +2", lower.out)


def test_evaluate_names_unknown_labels(nsdt):
    Path("rows.csv").write_text(HEADER + ROWS.replace("yes", "yes."))
    result = nsdt("evaluate", "model.json", "rows.csv")
    assert result.status == 1
    assert "has 'yes.', and the model knows only 'no' and 'yes'" in result.err


def test_rules_are_listed_with_their_statistics(nsdt):
    out = nsdt("rules", "model.json").out
    assert re.search(r"Rule 1, importance 1.2\s+\+4.00 +age ≤ 40.*10.0%.*90.0%.*Rule 2", out, re.S)
    assert "Rule 2" not in nsdt("rules", "model.json", "--top", 1).out


@pytest.mark.parametrize("top", [1, 5])
def test_explain_adds_up_twice(nsdt, top):
    out = nsdt("explain", "model.json", "rows.csv", "--row", 1, "--top", top).out
    assert f"probability {expit(2.5):.4f}" in out
    assert re.search(r"age ≤ 40 +30 +1.000", out)
    assert bool(re.search(r"debt above 0…1 +0.25 +0.250", out)) == (top == 5)
    for table in out.split("By rule"):
        *terms, total = map(Decimal, re.findall(r"^ *([+-]\d+\.\d{4})", table, re.M))
        assert sum(terms) == total == Decimal("2.5")


def test_explain_folds_conditions_that_always_hold(nsdt):
    churn.model(churn.WITH_IDLE).save("model.json")
    out = nsdt("explain", "model.json", "rows.csv", "--row", 1).out
    folded = "debt, height: truth varies from 0.99 to 1.00"
    assert re.search(rf"\+3.9204 +rule 1.*\n +age ≤ 40 .*\n +{folded} +0.980\n", out)


def test_names_and_levels_stay_text(nsdt):
    name, level = "=[bold]план:smile:\x1b[31m", "[/b]\x1b]0;x\x07"
    column = CategoricalColumn(name, (level, "b"))
    rules = (Rule(1.0, (LevelSet(column, "in", (level,), 0),)),)
    model = replace(churn.model(), columns=(column,), labels=("@a", level), rules=rules)
    model.save("model.json")
    pd.DataFrame({name: [level, "b"], "churn": [level, "@a"]}).to_csv("rows.csv", index=False)
    for arguments in (
        ("rules", "model.json"),
        ("evaluate", "model.json", "rows.csv"),
        ("explain", "model.json", "rows.csv", "--row", 1),
        (*PREDICT, "out.csv", "--keep", name, "--reasons", 1),
    ):
        result = nsdt(*arguments)
        assert "[/b]" in result.out
        assert (result.out + result.err).replace("\n", "").isprintable()
    written = pd.read_csv("out.csv")
    assert (written.columns[0], written["reason_1"][0]) == (f"'{name}", f"'{name}")
    assert written["prediction"][0] == "'@a"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*PREDICT, "rows.csv"), "one of the inputs"),
        ((*PREDICT, "model.json"), "one of the inputs"),
        ((*PREDICT, "."), "is a folder"),
        ((*PREDICT, "rows.csv/out.csv"), "not a writable folder"),
        ((*PREDICT, "out.xlsx"), "must end in .csv or .parquet"),
        ((*PREDICT, "out.csv", "--threshold", "nan"), "from 0 to 1"),
        ((*PREDICT, "out.csv", "--keep", "idd"), "did you mean 'id'"),
        ((*PREDICT, "out.csv", "--missing", "age"), "COLUMN=VALUES"),
        ((*PREDICT, "out.csv", "--missing", "dept=9"), "did you mean 'debt'"),
        (("predict", "model.json", "absent.csv", "--out", "out.csv"), "absent.csv"),
        (("explain", "model.json", "rows.csv", "--row", 0), "from 1 to 4"),
        (("explain", "model.json", "rows.csv", "--row", 5), "from 1 to 4"),
        (("evaluate", "rows.csv", "model.json"), "not an nsdt model file"),
        (("rules", "absent.json"), "absent.json"),
    ],
)
def test_bad_input_gives_one_line_and_no_file(nsdt, arguments, message):
    result = nsdt(*arguments)
    assert (result.status, result.out, len(result.err.splitlines())) == (1, "", 1)
    assert message in result.err
    assert sorted(path.name for path in Path().iterdir()) == ["model.json", "rows.csv"]


@pytest.mark.parametrize("name", ["prediction", "unseen"])
def test_a_kept_column_may_not_hide_a_result(nsdt, name):
    Path("rows.csv").write_text(HEADER.replace("id", name) + ROWS)
    assert f"'{name}' twice" in nsdt(*PREDICT, "out.csv", "--keep", name).err


def test_scoring_loads_neither_torch_nor_scikit_learn():
    script = """
import sys
from nsdt.cli.app import app
assert "pandas" not in sys.modules
for rest in ("evaluate", "explain --row 1", "predict --out out.csv --reasons 1"):
    app([*rest.split(), "model.json", "rows.csv"], standalone_mode=False)
assert not {"torch", "sklearn"} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
