"""Reading the table in an .xlsx workbook, with the types that its cells have.

calamine reads the cells. It returns a formula that was never calculated as an empty cell, and
allocates the whole rectangle around a sheet's values, so the sheet's XML is first scanned for both.
"""

import posixpath
import re
import zipfile
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from nsdt.errors import InputError, quote_all
from nsdt.files.header import N_HEAD_ROWS, Header, Row, find_header, is_empty, no_header_error
from nsdt.files.layout import Skipped, Source, n_batch_rows, table_rows
from nsdt.files.options import ReadOptions
from nsdt.limits import MAX_ROW_CHARACTERS, MAX_WORKBOOK_BYTES, check_compression, check_limit
from nsdt.table.cells import name_key

_SheetRow = tuple[int, list[Any]]  # the row's number, and its values from column A

_WAY_OUT = "save the table as .xlsx or CSV"
_N_BLOCK_BYTES = 1 << 20
_MAX_EMPTY_CELLS = 50_000_000  # inside a sheet's rectangle; each takes 32 bytes

_END_OF_DATA = re.compile(rb"</(?:\w+:)?sheetData>")
_FILLED_CELL = re.compile(rb' r="([A-Z]+)(\d+)"[^<>]*(?<!/)><(?!/)')
_FORMULA_CELL = re.compile(
    rb"<(?:\w+:)?c\b(?P<attributes>[^<>]*)>\s*<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</[^<>]*>)\s*"
    rb"(?:<(?:\w+:)?(?:v\s*/?>(?P<value>[^<]*)|(?P<text>is)>))?"
)
_REFERENCE = re.compile(rb' r="([A-Z]+)(\d+)"')


def open_workbook(
    file: IO[bytes], wanted: Collection[str], options: ReadOptions, only_wanted: bool
) -> Source:
    with _refusing_damage():
        sheet, header = _find_table(_sheets(file, options.sheet), wanted, options)
    sheet.check_calculated(header.line, range(header.width))
    wanted_keys, dropped_keys = set(map(name_key, wanted)), set(map(name_key, options.drop))
    used = {
        place
        for place, key in enumerate(map(name_key, header.names))
        if key in wanted_keys or not (only_wanted or key in dropped_keys)
    }
    skipped = Skipped()
    batches = _batches(_table_values(sheet, header, skipped), sheet, used)
    return Source(header.names, batches, skipped=skipped)


class _Sheet:
    """A sheet's values, and the formulas that have none."""

    def __init__(self, name: str, book: CalamineWorkbook, xml: IO[bytes], is_stale: bool) -> None:
        self.name = name
        self._uncalculated: dict[int, dict[int, str]] = {}  # each reference, by row and column
        self._scan(xml, is_stale)
        self._cells = book.get_sheet_by_name(name)

    def rows(self) -> Iterator[_SheetRow]:
        """Yield equally long rows from row 1. An empty cell is an empty text."""
        first = self._cells.start[1] if self._cells.start else 0
        last_line, last_place = self._cells.end or (0, 0)
        width = max([last_place, *map(max, self._uncalculated.values())]) + 1
        given = self._cells.iter_rows() if self._cells.start else iter([])
        for line in range(1, max([last_line + 1, *self._uncalculated]) + 1):
            values = [*[""] * first, *map(_plain, next(given, []))]
            values += [""] * (width - len(values))
            for place in self._uncalculated.get(line, ()):
                values[place] = 0  # so that the row's layout is as it will be once calculated
            yield line, values

    def check_calculated(self, line: int, used: Collection[int]) -> Collection[int]:
        """Refuse a formula without a value in the `used` columns, and return the row's others."""
        references = self._uncalculated.get(line, {})
        for place, reference in references.items():
            if place in used:
                raise InputError(
                    f"cell {reference} of {self.name!r} is a formula with no stored value; "
                    "open the workbook in Excel or LibreOffice, recalculate it and save it"
                )
        return references

    def _scan(self, xml: IO[bytes], is_stale: bool) -> None:
        """`is_stale` means that the workbook asks to be recalculated when it is opened."""
        n_filled, n_rows, n_columns, has_results = 0, 0, 0, False
        empty, zeros = list[bytes](), list[bytes]()
        for block in _row_blocks(xml):
            if filled := _FILLED_CELL.findall(block):
                letters, lines = map(set, zip(*filled, strict=True))
                n_filled, n_rows = n_filled + len(filled), max(n_rows, *map(int, lines))
                n_columns = max(n_columns, *map(_column_number, letters))
            for cell in _FORMULA_CELL.finditer(block) if re.search(rb"[<:]f\b", block) else ():
                is_text, value = b'"str"' in cell["attributes"], cell["value"]
                if value == b"0" and not re.search(rb' t="[^n]', cell["attributes"]):
                    zeros.append(cell["attributes"])
                elif value or cell["text"] or (is_text and value is not None):
                    has_results = True
                else:
                    empty.append(cell["attributes"])
        way_out = f"delete what lies far outside the table on {self.name!r}"
        check_limit(n_rows * n_columns - n_filled, _MAX_EMPTY_CELLS, "empty cells", way_out)
        # XlsxWriter, which pandas uses, stores 0 for every formula and leaves the rest to Excel.
        for attributes in empty + (zeros if is_stale and not has_results else []):
            if not (found := _REFERENCE.search(attributes)):
                raise ValueError("a formula has neither a stored value nor a position")
            places = self._uncalculated.setdefault(int(found[2]), {})
            places[_column_number(found[1]) - 1] = (found[1] + found[2]).decode()


def _sheets(file: IO[bytes], chosen: str | None) -> Iterator[_Sheet]:
    """Yield the chosen sheet, or else the visible ones."""
    archive = zipfile.ZipFile(file)
    _check_archive(archive)
    settings = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")) for link in links}
    parts = {
        sheet.get("name"): posixpath.normpath(targets[value]).lstrip("/")
        for sheet in settings.iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id") and value in targets
    }
    is_stale = any(c.get("fullCalcOnLoad") in ("1", "true") for c in settings.iterfind("{*}calcPr"))
    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if chosen is None:
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    elif not (names := [s.name for s in sheets if name_key(s.name) == name_key(chosen)][:1]):
        known = quote_all([sheet.name for sheet in sheets])
        raise InputError(f"--sheet {chosen!r} is not among its sheets, {known}")
    for name in names:
        yield _Sheet(name, book, archive.open(parts[name]), is_stale)


def _find_table(
    sheets: Iterable[_Sheet], wanted: Collection[str], options: ReadOptions
) -> tuple[_Sheet, Header]:
    """Choose the sheet that has the most wanted names."""
    headers = {}
    for sheet in sheets:
        head = islice(sheet.rows(), N_HEAD_ROWS + (options.header_line or 0))
        if header := find_header([(n, [*map(str, row)]) for n, row in head], wanted, options):
            headers[sheet] = header
    if not headers:
        raise no_header_error(options)
    most = max(header.n_found for header in headers.values())
    best = [sheet for sheet, header in headers.items() if header.n_found == most]
    if len(best) > 1 and most:
        names = quote_all([sheet.name for sheet in best])
        raise InputError(f"the table could be on {names}; choose with --sheet")
    sheet = max(best, key=lambda sheet: headers[sheet].width)
    return sheet, headers[sheet]


def _table_values(sheet: _Sheet, header: Header, skipped: Skipped) -> Iterator[_SheetRow]:
    """Let `table_rows` choose rows by their text, and yield the values of those that it keeps."""
    width = header.width
    waiting: deque[_SheetRow] = deque()

    def text_rows() -> Iterator[Row]:
        for line, values in sheet.rows():
            cells = list(map(str, values))
            if line >= header.line and not is_empty(cells[width:]):
                skipped.add(f"cells to the right of the table on line {line}")
            if not any(cells[:width]):
                yield line, [""] * max(width, 2)  # also under a header of one name, this is no row
            else:
                waiting.append((line, values[:width]))
                yield line, cells[:width]

    for line, _ in table_rows(text_rows(), header, skipped):
        while waiting[0][0] < line:
            waiting.popleft()
        yield waiting.popleft()


def _batches(rows: Iterator[_SheetRow], sheet: _Sheet, used: set[int]) -> Iterator[pd.DataFrame]:
    for first in rows:
        batch = dict([first, *islice(rows, n_batch_rows(len(first[1])) - 1)])
        for line, values in batch.items():
            for place in sheet.check_calculated(line, used):
                if place < len(values):
                    values[place] = None
        cells = np.array(list(batch.values()), dtype=object)
        cells[cells == ""] = None
        yield pd.DataFrame(cells, index=pd.Index(batch, name="line"), dtype=object)


def _plain(value: Any) -> Any:
    """Return whole numbers as integers, days as datetimes, and times and durations as text."""
    kind = type(value)
    if kind is float:
        return int(value) if value.is_integer() and abs(value) < 2**63 else value
    if kind is date:
        return datetime.combine(value, time())
    return str(value) if kind is time or kind is timedelta else value


def _row_blocks(xml: IO[bytes]) -> Iterator[bytes]:
    """Yield a sheet's XML up to its last row, in blocks that end between rows."""
    rest = b""
    while block := xml.read(_N_BLOCK_BYTES):
        rest += block
        if _END_OF_DATA.search(rest):
            break
        end = max(rest.rfind(b"<row"), rest.rfind(b":row"), 0)
        yield rest[:end]
        rest = rest[end:]
        check_limit(len(rest), MAX_ROW_CHARACTERS, "bytes in one row", "shorten its cells")
    yield rest


def _column_number(letters: bytes) -> int:
    """
    >>> _column_number(b"A"), _column_number(b"AB")
    (1, 28)
    """
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(letters[::-1]))


def _check_archive(archive: zipfile.ZipFile) -> None:
    if "xl/workbook.xml" not in archive.namelist():
        contents = quote_all(archive.namelist(), most=3) or "nothing"
        raise InputError(f"this is a zip archive of {contents}; unpack it, or {_WAY_OUT}")
    n_bytes = sum(entry.file_size for entry in archive.infolist())
    check_compression(n_bytes, sum(entry.compress_size for entry in archive.infolist()), _WAY_OUT)
    check_limit(n_bytes, MAX_WORKBOOK_BYTES, "bytes unpacked", "save the table as CSV")


@contextmanager
def _refusing_damage() -> Iterator[None]:
    faults = (CalamineError, zipfile.BadZipFile, SyntaxError, LookupError, RuntimeError, ValueError)
    try:
        yield
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"  # Rust's, which cannot be imported
        if isinstance(error, InputError) or not (is_panic or isinstance(error, faults)):
            raise
        cause = " ".join(str(error).split())[:120]
        raise InputError(
            f"this is damaged, or not an Excel workbook ({cause}); {_WAY_OUT}"
        ) from None
