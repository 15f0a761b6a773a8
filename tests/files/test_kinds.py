from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nsdt.errors import InputError
from nsdt.files.options import ReadOptions
from nsdt.files.reader import read_training
from nsdt.files.scoring import read_scoring
from nsdt.table.column_types import training_frame
from nsdt.table.schema import encode, learn_columns

NAN, INF = np.nan, np.inf
SCATTERED = np.random.default_rng(0).permutation(90_000)[:60] + 10_000
AWKWARD_CELLS = [
    "1", "1.0", "007", "01234", "1.234", "1,234", "2,5", "$5", "5%", "1e999", "", "NA", "None",
    "none", "-", "TRUE", "false", "a", "A", "13/01/70", "01/13/2024", "2024-02-31", "0001-01-01",
    "9999-12-31 23:59:59.999999", "1234567890123456781", "1.5M", "15/06/57",
]  # fmt: skip


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "2,000", "7"], [1234.5, 2000, 7]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.234", "2.000"], [1.234, 2]),
        (["1 234,5", "1'000", "2\u00a0000"], [1234.5, 1000, 2000]),
        (["12,34,567.5", "1"], [1234567.5, 1]),
        (["$1,200.50", "-$3", "($4.00)", "5-", "−6"], [1200.5, -3, -4, -5, -6]),
        (["3,5 €", "4 €"], [3.5, 4]),
        (["12.3%", "5 %", "0"], [0.123, 0.05, 0]),
        (["inf", "-Infinity", "1e-3", "+2", ".5"], [INF, -INF, 0.001, 2, 0.5]),
        (["1", "NA", "None", "-", "#N/A", " ", "?", "null"], [1, *[NAN] * 7]),
        (["01", "02", "12"], [1, 2, 12]),
        (["8,25M", "3,10B", "950K", "12"], [8.25e6, 3.1e9, 950e3, 12]),
        (["$1.5bn", "$20k"], [1.5e9, 20e3]),
        ([*range(50), "0,125"] * 2, [*range(50), 0.125] * 2),
    ],
)
def test_numbers(read_column, cells, expected):
    np.testing.assert_array_equal(read_column(cells).X["x"], expected)


@pytest.mark.parametrize(
    ("cell", "sep", "with_point", "with_comma"),
    [("1,234", ",", 1234, 1.234), ("1.234", ";", 1.234, 1234), ("1.000", ";", 1, 1000)],
)
def test_decimals_or_thousands_must_be_settled(read_column, cell, sep, with_point, with_comma):
    with pytest.raises(InputError, match=f"'x' has '{cell}' on line 3.*--decimal"):
        read_column(["5", cell], sep=sep)
    assert read_column(["5", cell], sep=sep, decimal=".").X["x"][1] == with_point
    assert read_column(["5", cell], sep=sep, decimal=",").X["x"][1] == with_comma


def test_another_column_settles_the_decimal_mark(write):
    table = read_training(write("a;b;y\n1.234;0,5;0\n999;1;1\n"), "y")
    assert table.X["a"].tolist() == [1234, 999]
    assert table.taken[0].detail == "'1.234' is 1234"


@pytest.mark.parametrize("cells", [["5%", "7%", "0.2"], ["$5", "€7"], ["1.5", "2.5", "3,5"]])
def test_mixed_units_and_marks_are_refused(read_column, cells):
    with pytest.raises(InputError, match=f"'{cells[-1]}' on line"):
        read_column(cells)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024/1/25", "2024-01-25"),
        ("25.01.2024", "2024-01-25"),
        ("1/25/24", "2024-01-25"),
        ("25/1/99 9:05", "1999-01-25 09:05"),
        ("1/25/2024 1:05:00 PM", "2024-01-25 13:05"),
        ("Jan 25, 2024", "2024-01-25"),
        ("25-JAN-24", "2024-01-25"),
        ("Dec-2011", "2011-12-01"),
        ("2024-01-25T01:00:00+02:00", "2024-01-24 23:00"),
        ("9999-12-31", "9999-12-31"),
    ],
)
def test_dates(read_column, cell, expected):
    assert read_column([cell, "NA"]).X["x"].tolist() == [pd.Timestamp(expected), pd.NaT]


def test_the_order_of_day_and_month_must_be_settled(read_column):
    cells = ["03/03/2024", "01/02/2024"]
    with pytest.raises(InputError, match=r"'01/02/2024' on line 3.*--day-first or --month-first"):
        read_column(cells)
    assert read_column(cells, day_first=True).X["x"][1].month == 2
    assert read_column(cells, day_first=False).X["x"][1].month == 1
    assert read_column([*cells, "13/02/2024"]).X["x"][1].month == 2
    with pytest.raises(InputError, match=r"'13/02/2024 9:00 PM' on line 4, which is not a date"):
        read_column([*cells, "13/02/2024 9:00 PM"], day_first=False)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["None", "Gold", "NA", "?", ""], ["Gold", "None"]),
        (["EU", "NA", "APAC", "N/A"], ["APAC", "EU", "NA"]),
        (["TRUE", "false", "NA"], ["False", "True"]),
        (["0", "1", "1.0", "2", "3+"] * 10, ["0", "1", "2", "3+"]),
        (["01234", "90210"], ["01234", "90210"]),
        (["6M", "12M", "6M"], ["12M", "6M"]),
    ],
)
def test_levels(read_column, cells, levels):
    assert read_column(cells).X["x"].cat.categories.tolist() == levels


def test_levels_that_look_alike_are_noted(read_column):
    notices = read_column(["Gold", "gold.", "Gold", "Tin"]).notices
    assert notices == ["column 'x' has both 'Gold' and 'gold.', as different levels"]


def test_a_late_cell_settles_the_decimal_mark(read_column):
    assert read_column(["1,234"] * 1500 + ["2,5"]).X["x"][0] == 1.234


def test_stray_words_among_numbers_stop_the_reading_until_an_option_settles_them(read_column):
    cells = [*np.arange(30) / 4, "refused"]
    with pytest.raises(InputError, match=r"'refused' on line 32.*--missing 'x=refused'"):
        read_column(cells)
    assert read_column(cells, missing={"X": ("Refused",)}).X["x"].isna().sum() == 1
    assert read_column(cells, categorical=("x",)).X["x"].nunique() == 31
    assert list(read_column(cells, drop=("x",)).X) == ["other"]


def test_missing_codes_match_by_value(read_column):
    table = read_column(["-999.0", "96", "5"], missing={"x": ("-999", "96.0")})
    np.testing.assert_array_equal(table.X["x"], [NAN, NAN, 5])
    assert table.taken[0].detail == "2 missing ('-999.0', '96')"
    with pytest.raises(InputError, match=r"'othr' \(given to --missing\); did you mean 'other'"):
        read_column(["1", "2"], missing={"othr": ("1",)})


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", range(1001, 1061), "left out"),
        ("CustomerId", SCATTERED, "left out"),
        ("order_no", SCATTERED, "left out"),
        ("savings_account", SCATTERED, "number"),
        ("revenue_per_customer", SCATTERED, "number"),
        ("price index", SCATTERED, "number"),
        ("x", [*range(1, 21), ">20", "<1"] * 3, "category"),
        ("x", [*range(250, 290), "V57", "V45.1", "E909", "V10"] * 3, "category"),
        ("x", [f"C-{n}" for n in SCATTERED], "left out"),
        ("x", [f"a note about {n}" for n in SCATTERED], "left out"),
        ("x", [""] * 60, "left out"),
        ("paid", SCATTERED, "number"),
        ("x", SCATTERED / 7, "number"),
        ("x", SCATTERED + 1_700_000_000, "number"),
        ("store_id", SCATTERED % 4, "number"),
        ("x", pd.date_range("2024-01-01", periods=60, freq="min"), "date"),
    ],
)
def test_ids_and_free_text_are_left_out_but_unique_measurements_stay(
    read_column, name, cells, kind
):
    table = read_column(cells, name)
    assert table.taken[0].kind == kind
    assert (name in table.X) == (kind != "left out")


@pytest.mark.parametrize("form", ["{}", "{:07}"], ids=["an id", "codes"])
def test_numeric_overrules_the_reader(read_column, form):
    cells, name = [*map(form.format, SCATTERED), "-1"], "invoice number"
    assert read_column(cells[:-1], name).taken[0].kind == "left out"
    table = read_column(cells, name, numeric=(name,), missing={name: ("-1",)})
    np.testing.assert_array_equal(table.X[name], [*SCATTERED, NAN])


def test_numeric_refuses_what_is_no_number(read_column):
    with pytest.raises(InputError, match=r"'3\+' on line 4, which is not a number"):
        read_column(["1", "2", "3+"], numeric=("x",))
    with pytest.raises(InputError, match="choose one"):
        read_column(["1", "2"], numeric=("x",), categorical=("X",))
    assert read_column(["", "NA"], numeric=("x",)).taken[0].detail == "empty"


def test_many_levels_and_many_columns(write):
    levels = pd.DataFrame({"x": [f"l{i // 3}" for i in range(300_000)], "y": 1})
    assert read_training(write(levels.to_parquet()), "y").X["x"].nunique() == 100_000
    wide = pd.DataFrame(np.arange(4 * 2001).reshape(4, -1) / 2).add_prefix("c")
    X = read_training(write(wide.to_csv(index=False)), "c0").X
    pd.testing.assert_frame_equal(X, wide.drop(columns="c0"))


@pytest.mark.parametrize(
    ("cells", "expected"), [(["$67,349", "$0"], [67349, 0]), (["£1,200", "-£15"], [1200, -15])]
)
def test_the_comma_of_a_price_groups_thousands(read_column, cells, expected):
    table = read_column(cells)
    assert (table.X["x"].tolist(), table.cell_formats["x"].decimal) == (expected, ".")


@pytest.mark.parametrize("other", ["none of them", "1,2,3"])
def test_a_level_with_a_comma_does_not_settle_the_decimal_mark(write, other):
    rows = f'"1,2",1.234,0\n"{other}",2.000,1\n"2,3",7,1\n' * 4
    table = read_training(write("boxes,x,y\n" + rows), "y")
    assert table.X["x"][0] == 1.234


def test_numbers_that_may_be_ticked_boxes_raise_a_question(write):
    path = write("boxes,x,y\n" + '"1,2",1.234,0\n3,2.000,1\n"2,3",7,1\n' * 4)
    with pytest.raises(InputError, match=r"'1\.234' on line 2.*--decimal"):
        read_training(path, "y")
    path = write("boxes,x,y\n" + '"1,2",1.5,0\n3,2,1\n"2,3",7,1\n' * 4)
    with pytest.raises(InputError, match=r"'1,2' on line 2.*--numeric or to --categorical"):
        read_training(path, "y")
    assert read_training(path, "y", ReadOptions(numeric=("boxes",))).X["boxes"][0] == 1.2


@pytest.mark.parametrize("options", [{}, {"drop": ("change",)}, {"categorical": ("change",)}])
def test_an_option_for_one_column_does_not_change_how_another_is_read(write, options):
    path = write("price,change,y\n" + '131.500,"0,25%",0\n98.250,"-1,10%",1\n' * 4)
    assert read_training(path, "y", ReadOptions(**options)).X["price"][0] == 131_500


@pytest.mark.parametrize("name", ["items_num", "total number", "account"])
def test_spread_numbers_whose_name_may_mean_an_amount_raise_a_question(read_column, name):
    with pytest.raises(InputError, match="an id or an amount; give it to --drop or to --numeric"):
        read_column(SCATTERED - 9_900, name)
    assert name not in read_column(SCATTERED, name).X  # ids have one width


@pytest.mark.parametrize("role", ["sample_weight", "exposure"])
def test_a_summary_with_one_row_for_each_level_keeps_its_levels(write, role):
    rows = [f"{zone},{100 + i},{i}.5" for i, zone in enumerate("abcdef")]
    table = read_training(write("\n".join(["zone,n,y", *rows])), "y", **{role: "n"})
    assert table.X["zone"].tolist() == list("abcdef")


@pytest.mark.parametrize("order", ["%d-%m-%y", "%y-%m-%d"])
def test_dates_that_hide_which_part_is_the_year_are_refused(read_column, order):
    cells = pd.date_range("1957-06-15", periods=30, freq="200D").strftime(order)
    for read in (read_column, lambda cells: training_frame(pd.DataFrame({"x": cells}))):
        with pytest.raises(InputError, match="write years with four digits"):
            read(cells)
    assert read_column([f"20-{n}-45" for n in range(40, 55)] * 2).X["x"].dtype == "category"


def test_long_numbers_that_never_repeat_raise_a_question(read_column):
    cells = SCATTERED * 1000 + 500_000_000
    with pytest.raises(InputError, match="an id or an amount; give it to --drop or to --numeric"):
        read_column(cells)
    assert read_column(cells, numeric=("x",)).X["x"].tolist() == cells.tolist()


@pytest.mark.parametrize(
    ("name", "form"), [("contact", "p{}@mail.org"), ("customer_id", "{}"), ("PatientNo", "P{}")]
)
@pytest.mark.parametrize("dtype", ["str", "category"])
def test_a_person_is_no_feature_however_often_repeated(write, name, form, dtype):
    cells = pd.Series([form.format(n) for n in range(30)] * 12, dtype=dtype)
    path = write(pd.DataFrame({name: cells, "x": 0.5, "y": [0, 1] * 180}).to_parquet())
    table = read_training(path, "y")
    assert (list(table.X), table.ids[name].tolist()) == (["x"], cells.tolist())
    kept = read_training(path, "y", ReadOptions(categorical=(name,)))
    assert len(learn_columns(kept.X)[0].levels) == 30


def test_a_number_with_a_unit_of_its_own_is_named(read_column):
    assert "its numbers end in 'kg'" in read_column([f"{n} kg" for n in SCATTERED]).notices[0]


def test_codes_too_long_for_a_float_are_levels(read_column):
    codes = ["1234567890123456781", "1234567890123456782"]
    assert read_column(codes * 10).X["x"].cat.categories.tolist() == codes


@pytest.mark.parametrize(
    "years", [[1957, 1970, 1941, 2003], [1957, 1931, 1948], [1999, 2024], [2019, 2031, 2045]]
)
def test_two_digit_years_take_the_century_that_keeps_them_together(read_column, years):
    table = read_column([f"15/06/{year % 100:02}" for year in years])
    assert table.X["x"].dt.year.tolist() == years
    column = replace(learn_columns(table.X)[0], cell_format=table.cell_formats["x"])
    for year in (*years, min(years) - 10, max(years) + 10):  # each alone, as at prediction
        (seconds,) = column.read(pd.Series([f"15/06/{year % 100:02}"]))
        assert column.format(seconds) == f"{year}-06-15"


def test_two_digit_years_that_fill_a_century_are_refused(read_column):
    with pytest.raises(InputError, match="write them with four digits"):
        read_column([f"15/06/{year:02}" for year in range(100)])


@pytest.mark.parametrize(
    ("cells", "used", "unused"),
    [
        (["-999.0", "5"], "-999", "-99"),
        (["9.999", "0,5"], "9.999", "9,5"),
        (["31/12/1900", "01/02/2024"], "1900-12-31", "31/12/1999"),
        (["Unknown", "a", "a"], "unknown", "unknwon"),
    ],
)
def test_a_code_that_matches_no_cell_gets_a_warning(read_column, cells, used, unused):
    table = read_column(cells, missing={"x": (used, unused)})
    assert table.X["x"].isna().sum() == 1
    assert table.notices == [f"the --missing code {unused!r} matches no cell of column 'x'"]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(AWKWARD_CELLS), min_size=1, max_size=4), st.sampled_from(",;"))
def test_any_column_is_refused_or_reads_the_same_at_prediction(write, cells, sep):
    rows = [f'{i % 3}{sep}{i % 2}{sep}"{cell}"' for i, cell in enumerate(cells * 3)]
    path = write("\n".join([sep.join(["other", "y", "x"]), *rows]))
    try:
        table = read_training(path, "y")
    except InputError:
        return
    formats = table.cell_formats
    columns = [replace(c, cell_format=formats[c.name]) for c in learn_columns(table.X, n_bins=9)]
    (chunk,) = read_scoring(path, columns)
    np.testing.assert_array_equal(encode(chunk.X, columns), encode(table.X, columns))


@pytest.mark.parametrize(
    ("name", "cells", "options", "is_noted"),
    [
        ("joined", [45159, 44921], {}, True),
        ("birth_date", [20000, 35000], {}, True),
        ("income", [20000, 45159], {}, False),
        ("income", [45159, 44921], {"numeric": ("income",)}, False),
    ],
)
def test_numbers_that_may_be_serial_dates_get_a_notice(read_column, name, cells, options, is_noted):
    table = read_column(cells, name, **options)
    assert table.X[name].tolist() == cells
    assert ("serial numbers" in "".join(table.notices)) == is_noted
