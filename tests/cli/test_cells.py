"""`nsdt predict` reads cells as the model's training file wrote them."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from scipy.special import logit

from nsdt.rules.conditions import Ramp
from nsdt.rules.rule import Rule
from nsdt.table.cells import CellFormat
from nsdt.table.columns import NumericColumn
from tests.explain import churn
from tests.rules.hand_built import with_codes

PREDICT = ("predict", "model.json", "rows.csv", "--out", "out.csv")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_model(high, is_date=False, **written):
    """Save a model whose log-odds are x / high."""
    column = NumericColumn("x", (), 0, high, is_date=is_date, cell_format=CellFormat(**written))
    rule = Rule(1.0, (Ramp(column, "above", 0, high, 0.0),))
    replace(churn.model(), columns=(column,), rules=(rule,), intercept=0.0).save("model.json")


def write_cells(*cells):
    Path("rows.csv").write_text("id;x\n" + "".join(f"1;{cell}\n" for cell in cells), "utf-8")


def log_odds():
    return pytest.approx(logit(pd.read_csv("out.csv")["p_yes"]).tolist())


def test_a_file_against_the_models_decimal_mark_needs_the_flag(nsdt):
    save_model(100_000, decimal=",")
    write_cells("65.000", "0,5")
    assert (nsdt(*PREDICT).err, log_odds()) == ("", [0.65, 0.000005])
    write_cells("65.000", "0.5")
    assert "'0.5' on line 3, but the model's decimal mark is ','" in nsdt(*PREDICT).err
    assert "give --decimal ." in nsdt(*PREDICT).err
    assert (nsdt(*PREDICT, "--decimal", ".").err, log_odds()) == ("", [0.00065, 0.000005])


def test_a_file_against_the_models_order_of_day_and_month_needs_the_flag(nsdt):
    save_model(100 * 86_400, is_date=True, day_first=True)
    write_cells("01/02/1970")
    assert (nsdt(*PREDICT).err, log_odds()) == ("", [0.31])
    write_cells("01/02/1970", "01/13/1970")
    assert "give --month-first" in nsdt(*PREDICT).err
    assert (nsdt(*PREDICT, "--month-first").err, log_odds()) == ("", [0.01, 0.12])


def test_serial_numbers_are_refused_and_a_day_that_does_not_exist_is_missing(nsdt):
    save_model(2e9, is_date=True)
    write_cells("45316")
    result = nsdt(*PREDICT)
    assert result.status == 1
    assert "column 'x' has '45316' on line 2, a number where the model has dates" in result.err
    write_cells("2024-02-31")
    assert "'x' is unreadable in 1 of 1 rows" in nsdt(*PREDICT).err
    assert log_odds() == [0]


def test_another_unit_than_in_training(nsdt):
    save_model(0.5, unit="%")
    write_cells("25%", "0.25")
    assert (nsdt(*PREDICT).err, log_odds()) == ("", [0.5, 0.5])
    write_cells("25")
    assert "'25' on line 2, but training had percentages" in nsdt(*PREDICT).err
    write_cells("$25")
    assert "but training had %" in nsdt(*PREDICT).err


def test_a_code_that_matches_no_cell_gets_a_warning_and_an_unused_column_may_be_absent(nsdt):
    with_codes(churn.model(), age=["-7"]).save("model.json")  # a stored code need not occur
    Path("rows.csv").write_text("plan,age,debt\nbasic,30,0.25\nUnknown,99.0,0\n")
    result = nsdt(*PREDICT, "--missing", "age=99,999", "--missing", "plan=unknown,gone")
    assert result.err.splitlines() == [
        "warning: the --missing code '999' matches no cell of column 'age'",
        "warning: the --missing code 'gone' matches no cell of column 'plan'",
    ]
    assert log_odds() == [2.5, -2]


def test_a_code_has_the_reasons_of_an_empty_cell(nsdt):
    with_codes(churn.model(), age=["-9"]).save("model.json")
    Path("rows.csv").write_text("plan,age,debt\nbasic,-9,0\nbasic,,0\nbasic,-8,0\n")
    nsdt(*PREDICT, "--reasons", 3)
    coded, empty, young = pd.read_csv("out.csv").fillna("").to_numpy().tolist()
    assert coded == empty != young


def test_a_model_without_rules_says_why_it_has_no_reasons(nsdt):
    replace(churn.model(), rules=()).save("model.json")
    write_cells("1", "2")
    assert "--reasons adds no columns: the model has no rules" in nsdt(*PREDICT, "--reasons", 2).err
    assert log_odds() == [-2, -2]


def test_percentages_past_100_pass_every_command_and_need_their_sign(nsdt):
    rows = [f"{9 * (i % 100)}%,{int(i % 100 > 50)}\n" for i in range(300)]
    Path("rows.csv").write_text("x,y\n" + "".join(rows))
    assert nsdt("fit", "rows.csv", "--target", "y", "--out", "model.json").status == 0
    for command, *options in (
        ["evaluate", "--by", "x", "--gains"],
        ["explain", "--row", 90],
        ["drift"],
        ["report"],
        ["refit", "--out", "new.json"],
        ["simplify", "--out", "new.json", "--max-total-conditions", 1],
        ["predict", "--out", "out.csv", "--reasons", 1, "--toward", 1],
    ):
        result = nsdt(command, "model.json", "rows.csv", *options)
        assert result.status == 0, result.err
    assert pd.read_csv("out.csv")["prediction"].tolist() == pd.read_csv("rows.csv")["y"].tolist()
    write_cells("12")
    assert "'12' on line 2, but training had percentages" in nsdt(*PREDICT).err
