"""The query reads a cell as its column does, or stops."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nsdt.export.sql import caveats
from nsdt.rules.conditions import BinTable, LevelTable, Ramp, SpecialTest
from nsdt.rules.rule import Rule
from nsdt.ruleset import RuleSet
from nsdt.table.cells import CellFormat, cell_text
from nsdt.table.columns import CategoricalColumn, NumericColumn
from tests.export.databases import ENGINES, FAILURES, assert_agrees, sql_for

pytestmark = [
    pytest.mark.parametrize("run", ENGINES),
    pytest.mark.filterwarnings("ignore:.*scored as missing"),
]


def model_of(condition):
    return RuleSet((condition.column,), "y", (0, 1), -1.0, (Rule(2.0, (condition,)),))


def binned(*edges, is_date=False, **written):
    column = NumericColumn(
        "x", edges, 0, 1, missing_share=0.1, is_date=is_date, cell_format=CellFormat(**written)
    )
    return model_of(BinTable(column, "gt", tuple(np.linspace(0.2, 1, len(edges) + 1)), 0.0, 0))


def by_level(*levels, **fields):
    truths = tuple(np.linspace(0.2, 1, len(levels)))
    return model_of(LevelTable(CategoricalColumn("x", levels, **fields), truths, 0.1, 0.0, 0))


def assert_read_as(run, rules, meanings, dtype="str"):
    """Python and SQL must both score each cell as Python scores its meaning."""
    stored = pd.DataFrame({"x": pd.Series(list(meanings), dtype=dtype)})
    meant = pd.DataFrame({"x": list(meanings.values())})
    np.testing.assert_array_equal(rules.predict_proba(stored), rules.predict_proba(meant))
    assert_agrees(run, rules, stored)


def test_a_decimal_comma_applies_to_text_alone(run):
    rules = binned(1, 9, 100, 10_000, 1e6, decimal=",", missing_codes=("99.5",))
    texts = {"8.159": 8159, "2,5": 2.5, "-0,5": -0.5, "1.234.567,8": 1234567.8, "99,50": None}
    assert_read_as(run, rules, texts)
    assert_read_as(run, rules, {8.159: 8.159, 99.5: None}, float)


def test_any_white_space_is_padding(run):
    spaces = [character for character in map(chr, range(0x110000)) if character.isspace()]
    blank = dict.fromkeys(spaces)
    numbers = {f"{space}7{space}": 7 for space in spaces} | {"\u200399": None}
    dashes = dict.fromkeys(f"{space}-{space}" for space in spaces)
    assert_read_as(run, binned(5, missing_codes=("99",)), numbers | blank | dashes)
    assert_read_as(run, by_level("a", "b"), {f"{space}A{space}": "a" for space in spaces} | blank)


def test_words_among_numbers(run):
    rules = binned(0.5, 9, missing_codes=("Отказ", "code 9"))
    missing = dict.fromkeys(["Отказ", "Отказ".upper(), "Code 9", "#DIV/0!", "—", "NA\r"])
    assert_read_as(run, rules, {"TRUE\r": 1, "false\u00a0": 0, "\tinf": np.inf} | missing)


@pytest.mark.parametrize(
    ("rules", "text"),
    [
        (binned(5), "1,5"),
        (binned(5, unit="$"), "€12"),
        (binned(5, unit="%"), "12"),
        (binned(5, unit="%"), 12.0),
        (binned(5), "\uff14\uff12"),
        (binned(5), "1,234"),
        (binned(5, decimal=","), "2.5"),
        (binned(5, is_date=True), 45316),
        (binned(5, is_date=True), "01/02/2020"),
        (binned(5, is_date=True, day_first=True), "12/31/2020"),
        (binned(5, is_date=True), "2024-01-25 10:00:00+0575"),
    ],
)
def test_a_cell_that_could_be_misread_stops_the_query(run, rules, text):
    with pytest.raises(FAILURES, match=f"x must hold .*{re.escape(cell_text(text))}"):
        run(sql_for(run, rules), pd.DataFrame({"x": [text]}))


def test_unreadable_cells_are_missing_and_are_named_in_the_models_order(run):
    number, date = binned(5), binned(0, is_date=True)
    when = replace(date.columns[0], name="when")
    plan = CategoricalColumn("plan", ("a", "b"))
    conditions = (
        LevelTable(plan, (0.2, 0.4), 0.6, 0.8, 0),
        replace(date.rules[0].conditions[0], column=when),
    )
    rules = (*(Rule(1.0, (condition,)) for condition in conditions), *number.rules)
    rules = replace(number, columns=(*number.columns, when, plan), rules=rules)
    rows = [
        ("7", "2024-02-29", "A", ""),
        ("N/A", None, "b", ""),
        ("abc", "never", "c", "x; when; plan"),
        ("12 kg", "2024-02-31", "a", "x; when"),
        ("1_000", "2023-02-29 10:00", None, "x; when; plan"),
        (">20", "2024-13-01", "a", "x; when"),
        ("10-15", "0", "a", "x; when"),
        ("1.2.3", "week 5", "a", "x; when"),
        ("нет данных", "99999999", "a", "x; when"),
    ]
    frame = pd.DataFrame(rows, columns=["x", "when", "plan", "expected"])
    assert rules.unseen(frame).fillna("").tolist() == frame["expected"].tolist()
    assert_agrees(run, rules, frame)


def test_the_units_and_thousands_that_training_had(run):
    prices = binned(-1000, 0, 15, 1000, 1e6, unit="$", decimal=".")
    texts = {"$12": 12, "$ 20": 20, "-$5": -5, "($1,200.50)": -1200.5, "1,234,567 $": 1234567}
    assert_read_as(run, prices, texts | {"30": 30, "$": None})
    rates = binned(-0.01, 0.12, 0.123, 2, unit="%", decimal=",", missing_codes=("-999",))
    texts = {"12%": 0.12, "12,3 %": 0.123, "12,31%": 0.1231, "(5%)": -0.05, "0,12": 0.12}
    assert_read_as(run, rates, texts | {"-999": None})
    assert_agrees(run, rates, pd.DataFrame({"x": ["900%"]}))


@pytest.mark.parametrize("day_first", [True, False])
def test_dates_in_the_order_and_century_that_training_had(run, day_first):
    column = NumericColumn("x", (), 0, 1, is_date=True)
    column = replace(column, cell_format=CellFormat(day_first=day_first, first_year=1930))
    texts = ["05/06/2024", "5.6.2024", "5-11-2024 09:30", "11/6/57", "05.06.29", "1/2/30 10:00"]
    texts += ["20240605", "2024/06/05", "25/12/2024" if day_first else "12/25/2024"]
    rules = model_of(Ramp(column, "above", -2e9, 2e9, 0.0))
    assert_agrees(run, rules, pd.DataFrame({"x": texts}))


@pytest.mark.parametrize("code", [-99.9, float(np.float32(-99.9))])
def test_a_special_value_in_either_float_width(run, code):
    column = NumericColumn("x", (), 0, 1, special=(code,))
    meanings = {-99.9: code, float(np.float32(-99.9)): code, -99.8: 0}
    assert_read_as(run, model_of(SpecialTest(column, code)), meanings, float)


def test_a_code_that_a_32_bit_float_rounds(run):
    rules = binned(5, missing_codes=("99999999", "-9.9"))
    assert_read_as(run, rules, {1e8: 1e8, 99999999: None}, float)
    if run.__name__ != "in_sqlite":  # which has no such type
        assert_read_as(run, rules, {99999999: None, -9.9: None, 7: 7}, np.float32)
        column = NumericColumn("x", (), 0, 1, special=(99999999.0,))
        assert_read_as(run, model_of(SpecialTest(column, 99999999.0)), {1e8: 99999999}, np.float32)


def test_levels_in_other_spellings(run):
    rules = by_level("New York", "7", "0", "2.5", "1,234", "Zürich", "ΟΔΟΣ", "2024-01-05")
    spellings = {
        "New York": ["new york", "New  York", "NEW\u00a0YORK\r", "new\u2009york"],
        "7": ["007", "+7", "7.0", "7,00"],
        "0": ["-0", "00", "0.0"],
        "2.5": ["2,50", "02.5"],
        "Zürich": ["ZÜRICH", "zürich", "Zu\u0308rich"],
        "ΟΔΟΣ": ["οδος"],
        "2024-01-05": ["2024-01-05 00:00:00"],
        "unseen": ["-7", "1234", "2,500", "7e0"],
    }
    assert_read_as(run, rules, {t: level for level, texts in spellings.items() for t in texts})
    assert_read_as(run, rules, {"2024-01-05": "2024-01-05"}, "datetime64[us]")
    assert "outside ASCII" in caveats(rules)[0]


def test_a_word_for_missing_that_was_a_rare_level(run):
    assert_read_as(run, by_level("a", "b", not_missing=("none",)), {"NONE": "rare", "nil": None})


def test_long_codes_stay_apart(run):
    codes = [1234567890123456781, 1234567890123456782]
    assert_read_as(run, by_level(*map(str, codes)), {code: str(code) for code in codes}, "int64")


def test_a_control_character_in_a_level_is_escaped_and_still_matches(run):
    rules = by_level("a\x1b[31m", "b\x9b\u202e", "c")
    assert sql_for(run, rules).replace("\n", "").isprintable()
    assert_agrees(run, rules, pd.DataFrame({"x": [*rules.columns[0].levels, "a"]}))
