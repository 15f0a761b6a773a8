import numpy as np
import pandas as pd
import pytest

from tests.export.databases import DATABASES, assert_agrees
from tests.rules.hand_built import customers, random_rules, with_codes


@pytest.fixture
def rules():
    return random_rules(customers())


@pytest.fixture
def model(tmp_path, rules):
    rules.save(tmp_path / "model.json")
    return tmp_path / "model.json"


def test_the_query_is_printed_or_written(nsdt, model, rules, tmp_path):
    arguments = ["export", model, "--sql", "--table", "t", "--keep", "id", "--keep", "age"]
    query = rules.to_sql("t", keep=["id", "age"]) + "\n"
    assert nsdt(*arguments).out == query
    assert nsdt(*arguments, "--out", tmp_path / "score.sql").status == 0
    assert (tmp_path / "score.sql").read_text(encoding="utf-8") == query


@pytest.mark.parametrize(("content", "message"), [("{", "damaged"), (None, "No such file")])
def test_a_bad_model_gives_one_line_and_no_file(nsdt, tmp_path, content, message):
    if content:
        (tmp_path / "model.json").write_text(content)
    outcome = nsdt("export", tmp_path / "model.json", "--table", "t", "--out", tmp_path / "q.sql")
    assert (outcome.status, len(outcome.err.splitlines())) == (1, 1)
    assert message in outcome.err
    assert not (tmp_path / "q.sql").exists()


def test_the_model_is_never_overwritten(nsdt, model):
    before = model.read_bytes()
    assert nsdt("export", model, "--table", "t", "--out", model).status == 1
    assert model.read_bytes() == before


@pytest.mark.parametrize("run", DATABASES)
def test_the_query_reads_raw_text_and_missing_codes_as_predict_does(nsdt, rules, tmp_path, run):
    missing = {"age": ["-999", "refused"], "plan": ["unknown", "0"], "joined": ["1900-01-01"]}
    with_codes(rules, **missing).save(tmp_path / "model.json")
    raw = pd.DataFrame(
        {
            "age": ["-999", "-999.0", "Refused", " 41", "", "N/A", "70"],
            "balance": ["-999", "1e3", "0", "?", "12.5", "3", "-1"],
            "joined": ["1900-01-01", "2021-05-05", "", "1900-01-01 00:00", *["2023-01-01"] * 3],
            "plan": ["Unknown", " basic ", "PLUS", "", "?", "new", "0.0"],
            "autopay": ["TRUE", "false", "True", "NA", "False", "", "true"],
        }
    )
    raw.to_csv(tmp_path / "new.csv", index=False)
    nsdt("predict", tmp_path / "model.json", tmp_path / "new.csv", "--out", tmp_path / "p.csv")
    query = nsdt("export", tmp_path / "model.json", "--sql", "--table", "customers").out
    predicted = pd.read_csv(tmp_path / "p.csv")
    pd.testing.assert_frame_equal(run(query, raw), predicted, rtol=0, atol=1e-9, check_dtype=False)


@pytest.mark.parametrize("run", DATABASES)
@pytest.mark.parametrize("dtype", [int, float, str])
def test_codes_that_lost_their_leading_zeros_are_still_their_levels(run, dtype):
    frame = pd.DataFrame({"zip": ["01234", "00501", "90210"]})
    rules = random_rules(frame, 4, 1)
    assert_agrees(run, rules, frame, stored=frame.astype(int).astype(dtype))


@pytest.mark.parametrize("run", DATABASES)
def test_missing_codes_in_typed_columns(rules, run):
    coded = with_codes(rules, age=["98"], plan=["7"])
    frame = customers(20).assign(age=np.nan, plan=None)
    assert_agrees(run, coded, frame, stored=frame.assign(age=98.0, plan=7.0))
    assert_agrees(run, coded, frame, stored=frame.assign(age=98, plan=7))
