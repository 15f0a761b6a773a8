"""Any file gives a table or an InputError, and a huge one is refused before it is unpacked."""

import bz2
import csv
import gzip
import io
import lzma
import pickle
import tarfile
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nsdt import limits
from nsdt.errors import InputError
from nsdt.files import layout, text
from tests.files.sources import read, unzipped, workbook, zipped
from tests.files.test_arff import ARFF

CSV = b"x,y\n1,2\n"
FRAME = pd.DataFrame({"x": [1], "y": [2]})

fuzz = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def feather():
    buffer = io.BytesIO()
    FRAME.to_feather(buffer)
    return buffer.getvalue()


OTHER_FORMATS = {
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "tar archive": gzip.compress(tarfile.TarInfo("table.csv").tobuf() + CSV),
    "Parquet inside gzip": gzip.compress(FRAME.to_parquet()),
    "Feather": feather(),
    "pickle": pickle.dumps(FRAME),
    "JSON": FRAME.to_json(orient="records").encode(),
    "HTML": FRAME.to_html().encode(),
}


@pytest.mark.parametrize("kind", OTHER_FORMATS)
def test_an_unsupported_format_is_refused_with_a_way_out(write, kind):
    with pytest.raises(InputError, match="save the table as CSV"):
        read(write(OTHER_FORMATS[kind]), "y")


@pytest.mark.parametrize("name", ["PAR1", "BZh9", "ORC", "ARROW1", "X", "@relation", "{a}"])
def test_a_name_that_starts_like_another_format_is_a_name(write, name):
    assert read(write(f"{name},y\n1,2\n"), "y").names == [name, "y"]


@pytest.mark.parametrize(
    ("start", "repeated", "message"),
    [
        (b"", b"a", "a line is longer than the limit"),
        (CSV * 200, b",", "a line is longer than the limit"),
        (ARFF.encode(), b"1", "a line is longer than the limit"),
        (CSV * 200 + b'1,"', b"a" * 999 + b"\n", "row on line 401 is longer than the limit"),
        (CSV * 200 + b'1,"', b"a" * 996 + b'\n","', "row on line 401 is longer than the limit"),
    ],
    ids=["line", "separators", "arff", "quoted cell", "quoted cells"],
)
def test_a_gzip_with_a_row_of_4_gb_is_refused(write, start, repeated, message):
    megabyte = gzip.compress(repeated * (1_000_000 // len(repeated)))
    with pytest.raises(InputError, match=message):
        read(write(gzip.compress(start) + megabyte * 4000), "y")


@pytest.mark.parametrize("start", [b"x", CSV * 200])
def test_a_line_of_too_many_separators_is_refused(write, start):
    with pytest.raises(InputError, match="past the limit of 20,000 cells"):
        read(write(start + b",y" * 30_000 + b"\n"), "y")


def test_endless_empty_lines_are_refused(write, monkeypatch):
    monkeypatch.setattr(layout, "MAX_SKIPPED_LINES", 100)
    assert len(read(write(CSV + (b"\n" * 99 + b"3,4\n") * 3), "y").lines) == 4
    with pytest.raises(InputError, match="limit of 100 lines"):
        read(write(CSV + b"\n" * 101), "y")


def test_a_gzip_bomb_of_valid_rows_is_refused(write, monkeypatch):
    monkeypatch.setattr(limits, "MIN_BYTES_FOR_RATIO", 100_000)
    content = CSV + (b"1," + b"a" * 10_000 + b"\n") * 100
    assert len(read(write(content), "y").lines) == 101
    with pytest.raises(InputError, match="unpacks past the limit"):
        read(write(gzip.compress(content)), "y")


@pytest.mark.parametrize("size", [1, 2, 3, 7])
def test_blocks_may_end_anywhere(write, monkeypatch, size):
    monkeypatch.setattr(text, "_N_BLOCK_CHARACTERS", size)
    table = read(write('x,y\r\n1,"a\r\nb"\r\n2,c\x0cd\u2028\r3,e'), "y")
    assert table.rows == [["1", "a\r\nb"], ["2", "c\x0cd\u2028"], ["3", "e"]]
    assert table.lines == [2, 4, 5]


def check_read_or_refused(path, **options):
    with suppress(InputError):
        table = read(path, "y", **options)
        assert table.cells.columns.tolist() == list(range(len(table.names)))
        assert table.lines == sorted(set(table.lines))


CELLS = st.sampled_from(["", "", " ", "y", "x", "1", "2.5", "kg", "Total", "a b", "Response", "#"])
GRIDS = st.lists(st.lists(CELLS, max_size=5), max_size=8)


@fuzz
@given(st.binary(max_size=60) | st.text(',;"\r\n y1#', max_size=60), st.booleans())
def test_any_bytes(write, content, is_packed):
    content = content.encode() if isinstance(content, str) else content
    check_read_or_refused(write(gzip.compress(content) if is_packed else content))


@fuzz
@given(GRIDS, st.booleans(), st.none() | st.integers(1, 3))
def test_any_rows_are_kept_as_they_are_or_noted(write, rows, is_padded, header_line):
    rows = [row + [""] * (5 - len(row)) for row in rows] if is_padded else rows
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows(rows)
    with suppress(InputError):
        table = read(write(buffer.getvalue()), "y", separator=",", header_line=header_line)
        assert table.rows == [rows[line - 1][: len(table.names)] for line in table.lines]
        filled = {line for line, row in enumerate(rows, 1) if "".join(row).strip()}
        assert len(filled - set(table.lines)) == 1 or table.notices


@fuzz
@given(GRIDS)
def test_any_sheet(write, rows):
    check_read_or_refused(write(workbook([[cell or None for cell in row] for row in rows])))


PATCHES = st.text("'\"{},%?\\ \n<>/=-019aeEy", max_size=4)


@fuzz
@given(st.integers(0, len(ARFF)), PATCHES)
def test_any_change_to_an_arff_file(write, place, patch):
    check_read_or_refused(write(ARFF[:place] + patch + ARFF[place + 2 :]))


PARTS = unzipped(workbook([["x", "y"], [1.5, "=A2"], [pd.Timestamp("2024-01-25"), True]]))


@fuzz
@given(st.sampled_from(sorted(PARTS)), st.integers(0), PATCHES)
def test_any_change_inside_a_workbook(write, name, place, patch):
    place %= len(PARTS[name])
    changed = PARTS[name][:place] + patch + PARTS[name][place + 1 :]
    check_read_or_refused(write(zipped(PARTS | {name: changed})), drop=("y",))
