"""A row has one score: alone or among others, and in Python, `nsdt predict`, SQL and ONNX."""

from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from nsdt.files import layout
from tests.export.databases import ENGINES, FAILURES, sql_for
from tests.export.onnx_runtime import in_onnx
from tests.generated import cases

quick = settings(max_examples=10)
# Each example writes its files anew, so the examples can share a folder.
with_files = settings(quick, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def to_csv(table, path):
    table.to_csv(path, index=False)


def to_xlsx(table, path):
    book = openpyxl.Workbook()
    for row in [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]:
        book.active.append(row)
    for cell in book.active[1]:
        cell.data_type = "s"  # a name that starts with = is no formula
    book.save(path)


def predicted(nsdt, model, table, save, *options):
    save(table, "rows")
    result = nsdt("predict", model, "rows", "--out", "scores.parquet", *options)
    assert result.status == 0, result.err
    return pd.read_parquet("scores.parquet")


@quick
@given(cases(), st.data())
def test_a_row_scores_the_same_alone_in_any_batch_and_in_any_order(case, data):
    n_rows = len(case.expected)
    batch = data.draw(st.lists(st.integers(0, n_rows - 1), min_size=1, max_size=2 * n_rows))
    many = np.resize(batch, 1100)  # long tables are binned and scored by other code
    for table in case.tables:
        for rows in (*([row] for row in range(n_rows)), batch, many):
            case.check(case.rules.predict_proba(table.iloc[rows]), rows, atol=1e-12)


@with_files
@given(cases(), st.data())
def test_a_row_of_a_file_scores_the_same_in_any_chunk(nsdt, monkeypatch, case, data):
    rows = data.draw(st.lists(st.integers(0, len(case.expected) - 1), min_size=1, max_size=6))
    monkeypatch.setattr(layout, "N_BATCH_CELLS", data.draw(st.sampled_from([1, 10, 1000])))
    case.rules.save("model.json")
    scores = predicted(nsdt, "model.json", case.local.iloc[rows], to_csv)
    case.check(scores.filter(like="p_"), rows)


@quick
@given(cases())
def test_every_kind_of_frame_gives_the_same_scores(case):
    for table in case.tables:
        arrow = pa.Table.from_pandas(table.iloc[:, ::-1])
        polars = pl.from_arrow(arrow)
        frames = [arrow, polars, polars.lazy(), arrow.to_pydict(), arrow.to_pylist()]
        frames += [table.astype(object), table.astype("category"), table.drop(columns="id").values]
        for frame in frames:
            case.check(case.rules.predict_proba(frame))


@pytest.mark.parametrize("save", [to_csv, pd.DataFrame.to_parquet, to_xlsx])
@with_files
@given(case=cases())
def test_every_kind_of_file_gives_the_same_scores(nsdt, save, case):
    case.rules.save("model.json")
    # In a CSV, typed numbers become text, which must have the model's decimal mark.
    for table in [case.text, case.local] if save is to_csv else [case.typed, case.local]:
        case.check(predicted(nsdt, "model.json", table, save).filter(like="p_"))


@pytest.mark.parametrize("run", ENGINES)
@settings(quick, derandomize=True)
@given(case=cases())
def test_sql_gives_the_same_scores_or_stops(run, case):
    query = sql_for(run, case.rules, keep=["id"])

    def check(table):
        case.check(run(query, table).sort_values("id").filter(like="p_"))

    check(case.typed)
    check(case.text)
    with suppress(*FAILURES):
        check(case.local)


@settings(quick, max_examples=30)
@given(cases())
def test_onnx_gives_the_same_scores(case):
    levels = [column.name for column in case.rules.columns if column.type == "categorical"]
    case.check(in_onnx(case.rules, case.typed).filter(like="p_"))
    for table in (case.text, case.local):  # the graph reads levels from text, but not numbers
        mixed = case.typed.assign(**{name: table[name] for name in levels})
        case.check(in_onnx(case.rules, mixed).filter(like="p_"))


@settings(with_files, max_examples=3, phases=[Phase.generate])
@given(cases().filter(lambda case: case.expected[:, 1].std() > 0.02))
def test_a_fit_in_python_and_a_fit_of_the_file_give_the_same_reasons(nsdt, case):
    from nsdt import RampRulesClassifier

    rng = np.random.default_rng(0)
    rows = rng.integers(len(case.expected), size=200)
    risk, amount = case.expected[rows, 1], rng.normal(size=200).round(2)
    y = pd.Series(np.where((risk > risk.mean()) | (amount > 0.8), "yes", "no"), name="y")
    X = case.meant.iloc[rows].drop(columns="id").reset_index(drop=True).assign(amount=amount)
    X = X.dropna(axis="columns", how="all")
    RampRulesClassifier(max_rules=4, random_state=0).fit(X, y).rules_.save("python.json")

    X.assign(y=y).to_csv("training.csv", index=False)
    options = ["--target", "y", "--test", "training.csv", "--max-rules", 4]  # trains on every row
    for name in X.select_dtypes("str"):
        options += ["--categorical", name]
    result = nsdt("fit", "training.csv", "--out", "command.json", *options)
    assert result.status == 0, result.err

    from_python, from_command = (
        predicted(nsdt, model, X, to_csv, "--reasons", 3)
        for model in ("python.json", "command.json")
    )
    assert "reason_1" in from_python
    pd.testing.assert_frame_equal(from_python, from_command, rtol=0, atol=1e-9)
