"""How the cells of a frame are read in Python, at fit and at prediction."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from nsdt.errors import InputError
from nsdt.table.column_types import training_frame
from nsdt.table.columns import CategoricalColumn
from nsdt.table.schema import learn_columns
from tests.explain import churn

NAN = np.nan


def trained(cells, dtype=None):
    """Return the column that these training cells give, and the cells with their final type."""
    frame = training_frame(pd.DataFrame({"x": pd.Series(cells, dtype=dtype)}))
    return learn_columns(frame, n_bins=4)[0], frame["x"]


def levels_of(column, cells, dtype=None):
    names = [*column.levels, "other", "missing"]
    return [names[code] for code in column.read(pd.Series(cells, dtype=dtype))]


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch, dict])
def test_a_table_keeps_its_names_and_needs_only_the_used_columns(make):
    cells = {"plan": ["basic", "pro"], "debt": [0.25, 1.0], "age": [30, None]}
    frame = training_frame(make(cells))
    assert [(c.name, c.type) for c in learn_columns(frame)] == [
        ("plan", "categorical"), ("debt", "numeric"), ("age", "numeric"),
    ]  # fmt: skip
    assert churn.model().decision_function(make(cells)).tolist() == [2.5, -2]
    with pytest.raises(InputError, match="lacks 'age'"):
        churn.model().predict(make({"plan": ["pro"], "debt": [1.0]}))


def test_the_128_bit_integers_of_polars_are_read_without_losing_a_digit():
    codes = [2**100, 2**100 + 1]
    wide = {"age": pl.Int128, "code": pl.Int128}
    cells = {"plan": ["basic", "pro"], "debt": [0.25, 1.0], "age": [30, None], "code": codes}
    table = pl.DataFrame(cells, schema_overrides=wide)
    assert churn.model().decision_function(table).tolist() == [2.5, -2]
    *_, age, code = learn_columns(training_frame(table))
    assert (age.type, code.levels) == ("numeric", tuple(map(str, codes)))


@pytest.mark.parametrize("tags", [[], ["a", "b"], {"a": 1, "b": 2}])
def test_a_row_with_a_list_is_not_repeated_or_lost(tags):
    row = {"plan": "basic", "debt": 0.25, "age": 30, "tags": tags}
    with pytest.raises(InputError, match=r"lists only in 'tags'.*pass \[row\]"):
        churn.model().decision_function(row)
    assert churn.model().decision_function([row]).tolist() == [2.5]


@pytest.mark.parametrize(
    "cells",
    [
        [Decimal("1.50"), 0, Decimal("NaN"), Decimal("2E+1")],  # as after fillna(0)
        ["1.5", "0", " ", "20"],
        ["1.5", 0, "n/a", 20.0],
        ["$1.50", "$0", "-", "\uff12\uff10"],
    ],
)
def test_numbers_among_objects_or_blanks_are_numbers(cells):
    column, typed = trained(cells)
    np.testing.assert_array_equal(typed, [1.5, 0, NAN, 20])
    np.testing.assert_array_equal(column.read(pd.Series(cells)), typed)


@pytest.mark.parametrize(
    ("form", "cell", "printed"),
    [
        ("{}.5", "3.5", "3.5"),
        ("{},5", "1.200", "1200"),
        ("{}.5M", "2K", "2000"),
        ("2024-01-{:02}", "2024-03-01", "2024-03-01"),
        ("{:02}/01/57", "01/02/58", "1958-02-01"),
    ],
)
def test_numbers_and_dates_as_text_are_read_as_in_a_file(form, cell, printed):
    column, _ = trained([*map(form.format, range(1, 21))])
    assert column.format(column.read(pd.Series([cell]))[0]) == printed


@pytest.mark.parametrize(
    ("form", "extra", "message"),
    [
        ("{}.5", ["refused"], "'refused' at index 12, which is not a number"),
        ("{},500", [], "decimals or thousands"),
        ("{:02}/01/2024", [], "nothing shows which is the day"),
        ("{}", [], "may be amounts or codes"),
    ],
)
def test_text_that_reads_in_two_ways_must_be_converted(form, extra, message):
    cells = [*map(form.format, range(1, 13)), *extra]
    with pytest.raises(InputError, match=f"{message}.*convert the column with pd.to_"):
        trained(cells)
    assert trained(cells, "category")[0].type == "categorical"


@pytest.mark.parametrize("cells", [["12"], [12], [12.0]])
@pytest.mark.parametrize("largest", ["30%", "900%", "5000%"])
def test_a_plain_12_is_refused_after_training_on_percentages(cells, largest):
    column, _ = trained(["5%", "12%", largest])
    assert column.read(pd.Series(["12%", 0.12])).tolist() == [0.12, 0.12]
    with pytest.raises(InputError, match="but training had percentages"):
        column.read(pd.Series(cells))


def test_a_large_percentage_in_held_out_rows_is_read():
    frame = training_frame(pd.DataFrame({"x": ["5%", "12%", "900%"]}))
    (column,) = learn_columns(frame.iloc[:2])
    assert column.read(frame.iloc[2:]["x"]).tolist() == [9]


@pytest.mark.parametrize("dtype", ["str", "category"])
def test_an_email_is_never_a_level(dtype):
    column, _ = trained(["ann@mail.org", "Bob <bob@mail.co.uk>", "withheld"] * 50, dtype)
    assert (column.levels, column.usual) == (("withheld",), "withheld")


@pytest.mark.parametrize(
    "training",
    [[False, True], [False, True, None], [0, True, False], ["no", "yes"], ["N", "Y"], ["f", "t"]],
)
def test_a_flag_is_the_same_in_every_spelling(training):
    column, _ = trained(training)
    for cells in ([0, 1], [0.0, 1.0], [False, True], ["FALSE", "true"], ["No", "Yes"], ["0", "1"]):
        assert levels_of(column, cells) == list(column.levels)


def test_a_flag_that_was_trained_as_numbers_takes_booleans():
    column, _ = trained([0, 1])
    for cells in ([False, True, None], ["FALSE", "true", ""]):
        np.testing.assert_array_equal(column.read(pd.Series(cells)), [0, 1, NAN])


@pytest.mark.parametrize("dtype", ["int64", "Int64", "str", object, "int64[pyarrow]"])
def test_codes_too_long_for_a_float_are_levels(dtype):
    codes = [1234567890123456781, 1234567890123456782]
    column, _ = trained(codes * 10, dtype)
    assert levels_of(column, codes, dtype) == list(map(str, codes))


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ([b"gold", "Zürich".encode()], ["gold", "Zürich"]),
        ([Decimal("0E-18"), Decimal("1E+2")], ["0", "100"]),
    ],
)
def test_bytes_and_decimals_are_the_levels_that_their_text_is(typed, text):
    assert levels_of(trained(text)[0], typed) == text
    column, _ = trained(typed, "category")
    assert levels_of(column, text) == levels_of(column, typed)
    assert "other" not in levels_of(column, text)


def test_levels_that_version_1_took_from_bytes_and_decimals_still_match():
    column = CategoricalColumn("x", ("b'gold'", "b'?'", "0E-18"))
    assert levels_of(column, [b"gold", b"?", Decimal("0E-18")]) == list(column.levels)


@pytest.mark.parametrize("cells", [[True, 1, None], [1.0, True], [0, np.False_], [False, 0, "2"]])
def test_a_boolean_and_the_number_that_equals_it_are_each_read_as_if_alone(cells):
    column, _ = trained(["0", "1", "2"])
    alone = [levels_of(column, [cell], object)[0] for cell in cells]
    assert levels_of(column, cells, object) == alone


def test_a_word_for_missing_that_was_a_rare_level_stays_a_level():
    column, _ = trained(["RENT", "OWN"] * 100 + ["NONE"])
    assert levels_of(column, ["NONE", "none", "nil", ""]) == ["other"] * 2 + ["missing"] * 2


@pytest.mark.parametrize("beside", [[], ["1.5"], ["n/a"], ["$1"]])
@pytest.mark.parametrize("cell", ["-nan", "+NaN", "-nan(ind)"])
def test_nan_as_c_prints_it_is_missing_whatever_stands_beside_it(cell, beside):
    column, _ = trained([1.5, 2.5])
    assert np.isnan(column.read(pd.Series([cell, *beside]))[0])


@pytest.mark.parametrize("cell", [[1, 2], {"a": 1}, {1}, np.arange(2)])
def test_a_column_of_lists_is_named(cell):
    with pytest.raises(InputError, match="column 'x' holds lists"):
        trained([cell, cell])
    for name in ("plan", "age"):
        row = {"plan": ["pro"], "debt": [1.0], "age": [30], name: [cell]}
        with pytest.raises(InputError, match=f"column '{name}' holds lists"):
            churn.model().predict(row)


@pytest.mark.parametrize("cells", [[45316], [45316.5], ["45316"], [1_706_140_800]])
def test_a_serial_number_is_no_date(cells):
    column, _ = trained(pd.to_datetime(["2024-01-01", "2024-02-01"]))
    with pytest.raises(InputError, match=r"column 'x' has .*serial number"):
        column.read(pd.Series(cells, name="x"))


def test_the_last_moment_of_9999_can_be_trained_on():
    column, _ = trained(["2024-01-01", "9999-12-31 23:59:59.999999"], "datetime64[us]")
    assert column.format(column.high).startswith("9999-12-31 23:59:59")
