"""The number and date parsers: known answers, and any text gives a value or our own error."""

import math
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from nsdt.errors import InputError
from nsdt.table.cells import CellFormat
from nsdt.table.column_types import kind_of
from nsdt.table.columns import NumericColumn
from nsdt.table.levels import level_key
from nsdt.table.parsing import format_date, parse_date, parse_number
from nsdt.table.quantities import read_quantities, with_missing_codes

PIECES = [*"0159.,-+/: %$€()eT'\u00a0\uff14\u0663²", "000", "12", "31", "2024", "inf", "Jan", "pm"]
LAST_MOMENT = "9999-12-31 23:59:59.999999"

number_like = st.from_regex(r"[-+(]?[$]?[0-9]{1,4}([., ][0-9]{1,3}){0,2}(e-?[0-9]{1,3})?[%)]?",
                            fullmatch=True)  # fmt: skip
date_like = st.builds(
    "".join,
    st.tuples(
        st.sampled_from(["0000", "0001", "1500", "2023", "2024", "9999", "01", "13", "31"]),
        st.sampled_from(["-01-", "-02-", "-12-", "-13-", "/2/", ".12.", "feb", " Sept "]),
        st.sampled_from(["00", "01", "29", "31", "51", "2024"]),
        st.sampled_from(["", " 00:00:00", "T23:59:59.999999", " 24:00:00", " 12:30 AM", " 9:61"]),
        st.sampled_from(["", "Z", "+19:59", " GMT-0500", " EST"]),
    ),
)
texts = number_like | date_like | st.lists(st.sampled_from(PIECES)).map("".join) | st.text()
cell_formats = st.builds(
    CellFormat,
    decimal=st.sampled_from([None, ".", ","]),
    day_first=st.sampled_from([None, True, False]),
    unit=st.sampled_from([None, "$", "%"]),
)


def moment(text):
    (seconds,) = set(parse_date(text).by_day_first.values())
    return format_date(seconds)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("15JAN70", "1970-01-15"),
        ("15/01/70", "1970-01-15"),
        ("15-Jan-68", "2068-01-15"),
        ("15.01.69", "1969-01-15"),
        ("15JAN2024:09:30:00", "2024-01-15 09:30:00"),
        ("2024-01-25 10:00:00 GMT+0500", "2024-01-25 05:00:00"),
        ("2024-01-25 10:00 UTC-3", "2024-01-25 13:00:00"),
        ("Thu Jan 25 2024 10:00:00 GMT+0100 (Central European Time)", "2024-01-25 09:00:00"),
        ("Jan 25, 2024 12:05 AM", "2024-01-25 00:05:00"),
        (LAST_MOMENT, LAST_MOMENT),
    ],
)
def test_known_dates(text, expected):
    assert moment(text) == expected


@pytest.mark.parametrize(
    "text", ["2024-02-31", "29FEB23", "31/04/2024", "20240231", "2024-01-25 10:00 EST"]
)
def test_a_day_that_does_not_exist_or_an_ambiguous_zone_is_unreadable(text):
    read = read_quantities(pd.Series([text]), CellFormat(), is_date=True)
    assert (np.isnan(read.values[0]), read.is_unreadable[0], read.conflicts) == (True, True, {})


@given(st.decimals(-(10**9), 10**9, places=2), st.sampled_from(",' \u00a0"), st.booleans())
def test_a_formatted_number_reads_back(number, gap, has_comma):
    text = f"{number:,.2f}".replace(",", gap)
    text = text.translate(str.maketrans(".,", ",.")) if has_comma else text
    assert parse_number(text).by_decimal == {"," if has_comma else ".": float(number)}


@given(st.datetimes(datetime(1000, 1, 2), datetime(9999, 1, 1)), st.integers(-12 * 60, 14 * 60))
def test_a_formatted_moment_reads_back(local, minutes):
    zoned = local.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=minutes)))
    expected = (zoned - datetime(1970, 1, 1, tzinfo=UTC)).total_seconds()
    for form in ("%Y-%m-%dT%H:%M:%S%z", "%d/%m/%Y %H:%M:%S GMT%z", "%d %b %Y %I:%M:%S %p %z"):
        assert parse_date(zoned.strftime(form)).by_day_first[True] == expected


@settings(max_examples=150)
@given(texts, cell_formats, st.booleans())
@example(LAST_MOMENT, CellFormat(), True)
def test_any_text_gives_values_that_can_be_stored_and_printed(text, cell_format, is_date):
    assert not any(map(math.isnan, parse_number(text).by_decimal.values()))
    for seconds in parse_date(text).by_day_first.values():
        column = NumericColumn("x", (), seconds, seconds, is_date=True)
        assert seconds in parse_date(column.format(seconds)).by_day_first.values()
    assert with_missing_codes(cell_format, [text], is_date).missing_codes


@pytest.mark.filterwarnings("ignore:.*scored as missing")
@settings(max_examples=60)
@given(st.lists(texts, min_size=1, max_size=5), cell_formats, st.booleans())
def test_any_column_is_read_as_its_cells_are_alone_or_is_refused(cells, cell_format, is_date):
    column = NumericColumn("x", (), 0, 1, is_date=is_date, cell_format=cell_format)
    # Text is converted in bulk where it is plain, and objects never are.
    parsed = [column.parse(pd.Series([cell], dtype=object)) for cell in cells]
    # Only the order of day and month, where the format has none, may come from other cells.
    assume(cell_format.day_first is not None or all("day_first" not in p.conflicts for p in parsed))
    alone = [read.values[0] for read in parsed]
    np.testing.assert_array_equal(column.parse(pd.Series(cells, dtype="str")).values, alone)
    with suppress(InputError):
        np.testing.assert_array_equal(column.read(pd.Series(cells, dtype="str")), alone)


@pytest.mark.parametrize("piece", ["1", "1,", ",000", " 000", ",00", "$", " ", "(", "1-", "\uff11"])
def test_a_very_long_cell_does_not_make_a_pattern_backtrack(piece):
    text = f"1{piece * 50_000}x"  # quadratic work on this would take minutes
    assert kind_of(text) is None
    assert level_key(text).endswith("x")
