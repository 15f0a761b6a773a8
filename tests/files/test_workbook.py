import io
import re
import tracemalloc
from datetime import date, datetime, time

import openpyxl
import pytest
from openpyxl.styles import Font
from openpyxl.utils.datetime import MAC_EPOCH

from nsdt import limits
from nsdt.errors import InputError
from tests.files.sources import read, unzipped, workbook, zipped

ROWS = [["a", "b", "y"], [1, 2, "no"], [3, 4, "yes"]]
SHEET = "xl/worksheets/sheet1.xml"


def with_xml(pattern, replacement, part=SHEET, content=None):
    """Return a workbook with XML that openpyxl would not write."""
    files = unzipped(content or workbook(ROWS))
    files[part], n_replaced = re.subn(pattern, replacement, files[part])
    assert n_replaced
    return zipped(files)


def with_b3(cell):
    return with_xml(r'<c r="B3".*?</c>', cell)


def test_cells_keep_their_types(write):
    row = [1.234, 7, "1.234", True, datetime(2024, 1, 25, 9, 5), None, "a\nb"]
    table = read(write(workbook([list("abcdefg"), row])), "a", decimal=",")
    assert [(type(cell), cell) for cell in table.rows[0]] == [(type(cell), cell) for cell in row]


@pytest.mark.parametrize("setting", [{}, {"epoch": MAC_EPOCH}, {"iso_dates": True}])
def test_dates_however_they_are_stored(write, setting):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for name, value in setting.items():
        setattr(book, name, value)
    book.active.append(["day", "at"])
    book.active.append([date(2024, 1, 25), time(9, 5)])
    book.save(buffer)
    assert read(write(buffer.getvalue()), "day").rows == [[datetime(2024, 1, 25), "09:05:00"]]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ('<c r="B3"><f>A3+1</f><v>4.5</v></c>', 4.5),
        ('<c r="B3" t="str"><f>""</f><v></v></c>', None),
        ('<c r="B3" t="e"><f>1/0</f><v>#DIV/0!</v></c>', None),
        ('<c t="inlineStr"><is><r><t>a</t></r><r><t>b</t></r><rPh><t>c</t></rPh></is></c>', "ab"),
    ],
)
def test_stored_values(write, cell, value):
    assert read(write(with_b3(cell)), "y").rows[1] == [3, value, "yes"]


@pytest.mark.parametrize(
    "cell",
    [
        '<c r="B3"><f>A3+1</f><v/></c>',
        '<c r="B3" t="str"><f>A3</f></c>',
        '<c r="B3"><f t="shared" si="0"/></c>',
        '<c r="B3"><f>A3+1</f><v>0</v></c>',  # XlsxWriter's placeholder
    ],
)
def test_a_formula_without_a_value_is_refused_where_it_is_read(write, cell):
    path = write(with_b3(cell))
    for arguments in [{}, {"only_wanted": True}]:
        with pytest.raises(InputError, match=r"cell B3 of 'Sheet'.*recalculate it and save"):
            read(path, "B" if arguments else "y", **arguments)
    assert read(path, "y", only_wanted=True).rows[1] == [3, None, "yes"]
    assert read(path, "y", drop=("b",)).rows[1] == [3, None, "yes"]


def test_a_calculated_zero_is_a_value(write):
    zero = with_b3('<c r="B3"><f>A3-3</f><v>0</v></c>')
    saved_by_excel = with_xml(' fullCalcOnLoad="1"', "", "xl/workbook.xml", zero)
    beside_a_result = with_xml("<v>2</v>", "<f>A2+1</f><v>2</v>", content=zero)
    for content in (saved_by_excel, beside_a_result):
        assert read(write(content), "y").rows[1] == [3, 0, "yes"]


def test_formulas_around_the_table_need_no_value_but_a_name_does(write):
    assert read(write(workbook(ROWS, A4="Total", B4="=SUM(B2:B3)", F2="=1")), "y").lines == [2, 3]
    with pytest.raises(InputError, match="cell B1"):
        read(write(workbook(ROWS, B1="=A1")), "y")


def test_formatted_empty_cells_take_no_memory(write):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in ROWS + ROWS[1:] * 250:
        book.active.append(row)
    book.active["XFD1"].font = book.active["A1048576"].font = Font(bold=True)
    book.save(buffer)
    path = write(buffer.getvalue())
    tracemalloc.start()
    table = read(path, "y")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (table.cells.shape, table.notices) == ((502, 3), "")
    assert peak < 10_000_000  # padded to XFD, the rows take 65 MB


def test_a_table_keeps_its_lines_wherever_it_lies(write):
    cells = {"C3": "a", "D3": "y", "C4": 1, "D4": "no", "C9": 2, "D9": "yes"}
    table = read(write(workbook([], **cells)), "y")
    assert (table.lines, [row[2:] for row in table.rows]) == ([4, 9], [[1, "no"], [2, "yes"]])


def test_a_last_row_of_formulas_without_values_is_not_lost(write):
    with pytest.raises(InputError, match="cell A4"):
        read(write(workbook([*ROWS, ["=A3", "=B3", "=C3"]])), "y")


def test_strict_open_xml_and_prefixed_tags(write):
    files = unzipped(workbook(ROWS))
    files[SHEET] = re.sub(r"<(/?)(?=\w)", r"<\1x:", files[SHEET]).replace("xmlns=", "xmlns:x=")
    strict = {
        name: re.sub(
            r"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006",
            r"purl.oclc.org/ooxml/\1",
            text,
        )
        for name, text in files.items()
    }
    assert "purl.oclc.org" in strict["xl/workbook.xml"]
    assert read(write(zipped(strict)), "y").rows == ROWS[1:]


def test_shared_strings(write):
    files = unzipped(with_b3('<c r="B3" t="s"><v>1</v></c>'))
    files["xl/sharedStrings.xml"] = (
        "<sst><si><t/></si><si><r><t>R&amp;</t></r><r><t>D</t></r><rPh><t>c</t></rPh></si></sst>"
    )
    assert read(write(zipped(files)), "y").rows[1] == [3, "R&D", "yes"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"mimetype": "", "content.xml": ""}, "'content.xml'; unpack it, or save the table"),
        ({"churn.csv": "a,y\n1,2\n"}, "a zip archive of 'churn.csv'; unpack it"),
        ({}, "a zip archive of nothing"),
    ],
)
def test_other_archives_are_named(write, files, message):
    with pytest.raises(InputError, match=message):
        read(write(zipped(files)), "y")


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        ("<v>4</v>", f"<v>{'4' * 12_000_000}</v>", "bytes in one row is past the limit"),
        ('r="C3"', 'r="XFD1000000"', "empty cells is past the limit.*far outside the table"),
    ],
    ids=["cell", "rectangle"],
)
def test_a_sheet_past_a_limit_is_refused(write, pattern, replacement, message):
    with pytest.raises(InputError, match=message):
        read(write(with_xml(pattern, replacement)), "y")


def test_a_zip_bomb_is_refused(write, monkeypatch):
    monkeypatch.setattr(limits, "MIN_BYTES_FOR_RATIO", 100_000)
    assert read(write(workbook(ROWS * 1000)), "y").cells.shape == (2000, 3)
    with pytest.raises(InputError, match="unpacks past the limit of 200 times"):
        read(write(with_xml("<sheetData>", "<sheetData>" + " " * 2_000_000)), "y")
