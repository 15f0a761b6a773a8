"""Stream the filled cells of an .xlsx workbook, Strict Open XML included.

openpyxl's reader is not used: it cannot tell a formula without a stored value from an empty cell,
and it spends time and memory on empty cells that are only formatted.
"""

import posixpath
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import IO, Any
from xml.parsers import expat

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from nsdt.errors import InputError, quote_all
from nsdt.limits import MAX_ROW_CHARACTERS, MAX_WORKBOOK_BYTES, check_compression, check_limit

NO_STORED_VALUE = object()  # stands for a formula that was never calculated

SheetRow = tuple[int, dict[int, Any]]  # the row's number, and its values by column from 0
_Attributes = dict[str, str]

_MAX_ROWS, _MAX_COLUMNS = 1_048_576, 16_384  # Excel's own
_MAX_DEPTH = 100
_N_BLOCK_BYTES = 1 << 18
_ASIAN_DATE_FORMATS = {*range(27, 37), *range(50, 59)}  # built in, but unknown to openpyxl
_WAY_OUT = "save the table as .xlsx or CSV"

# A file that only this kind of zip archive holds, and what the archive then is.
_OTHER_ARCHIVES = {
    "xl/workbook.bin": "a binary Excel workbook (.xlsb)",
    "content.xml": "an OpenDocument file (.ods)",
    "Index/Document.iwa": "an Apple Numbers file",
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint file",
}


@dataclass(frozen=True)
class Sheet:
    name: str
    is_visible: bool
    part: str  # its file in the archive


class Workbook:
    """The sheets of a workbook, and what is needed to give their cells a type."""

    def __init__(self, file: IO[bytes]) -> None:
        with _refusing_damage():
            self._archive = zipfile.ZipFile(file)
            _check_archive(self._archive)
            main = self._related("")["officeDocument"].popitem()[1]
            related = self._related(main)
            self.sheets: list[Sheet] = []
            self.epoch = WINDOWS_EPOCH
            self.asks_to_recalculate = False
            self._read_settings(main, related.get("worksheet", {}))
            self.strings: list[str] = []
            for part in related.get("sharedStrings", {}).values():
                self._read_strings(part)
            self.time_styles: dict[str, bool] = {}  # a style of dates or times -> is it a duration
            for part in related.get("styles", {}).values():
                self._read_styles(part)

    def rows(self, sheet: Sheet) -> Iterator[SheetRow]:
        """Yield the rows that hold a value."""
        reader = _SheetReader(self)
        with _refusing_damage():
            for _ in self._parse(sheet.part, reader.start, reader.end):
                yield from reader.take_rows()

    def _related(self, part: str) -> dict[str, dict[str, str]]:
        """Return the files that `part` refers to, by kind and then by id."""
        folder, name = posixpath.split(part)
        related: dict[str, dict[str, str]] = {}

        def start(tag: str, attributes: _Attributes) -> None:
            if tag == "Relationship":
                kind = posixpath.basename(attributes["Type"])
                target = posixpath.normpath(posixpath.join(folder, attributes["Target"]))
                related.setdefault(kind, {})[attributes["Id"]] = target.lstrip("/")

        self._parse_whole(posixpath.join(folder, "_rels", f"{name}.rels"), start)
        return related

    def _read_settings(self, part: str, sheet_parts: dict[str, str]) -> None:
        def start(tag: str, attributes: _Attributes) -> None:
            if tag == "sheet":
                key = next((value for name, value in attributes.items() if ":id" in name), "")
                if key in sheet_parts:  # the others hold charts
                    is_visible = attributes.get("state", "visible") == "visible"
                    self.sheets.append(Sheet(attributes["name"], is_visible, sheet_parts.pop(key)))
            elif tag == "workbookPr" and attributes.get("date1904") in ("1", "true"):
                self.epoch = MAC_EPOCH
            elif tag == "calcPr":
                self.asks_to_recalculate = attributes.get("fullCalcOnLoad") in ("1", "true")

        self._parse_whole(part, start)

    def _read_strings(self, part: str) -> None:
        runs: list[str] = []

        def end(tag: str, text: str) -> None:
            if tag == "t":
                runs.append(text)
            elif tag == "rPh":  # a guide to pronunciation, which is not part of the text
                runs.pop()
            elif tag == "si":
                self.strings.append("".join(runs).replace("_x005F_", "_"))  # as pandas reads it
                runs.clear()

        self._parse_whole(part, end=end)

    def _read_styles(self, part: str) -> None:
        formats = BUILTIN_FORMATS | dict.fromkeys(_ASIAN_DATE_FORMATS, "yyyy-mm-dd")
        styles: list[int] = []
        section = ""

        def start(tag: str, attributes: _Attributes) -> None:
            nonlocal section
            if tag in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
                section = tag
            elif (section, tag) == ("numFmts", "numFmt"):
                formats[int(attributes["numFmtId"])] = attributes["formatCode"][:255]
            elif (section, tag) == ("cellXfs", "xf"):
                styles.append(int(attributes.get("numFmtId", 0)))

        self._parse_whole(part, start)
        for style, number in enumerate(styles):
            if is_date_format(formats.get(number)):
                self.time_styles[str(style)] = is_timedelta_format(formats[number])

    def _parse_whole(
        self,
        part: str,
        start: Callable[[str, _Attributes], None] = lambda tag, attributes: None,
        end: Callable[[str, str], None] = lambda tag, text: None,
    ) -> None:
        for _ in self._parse(part, start, end):
            pass

    def _parse(
        self, part: str, start: Callable[[str, _Attributes], None], end: Callable[[str, str], None]
    ) -> Iterator[None]:
        """Call `start` and `end` for each XML element, and pause after each block of the file."""
        pieces: list[str] = []
        depth = n_unparsed = 0

        def on_start(name: str, attributes: _Attributes) -> None:
            nonlocal depth, n_unparsed
            depth, n_unparsed = depth + 1, 0
            pieces.clear()
            start(name.rpartition(":")[2], attributes)

        def on_end(name: str) -> None:
            nonlocal depth
            depth -= 1
            end(name.rpartition(":")[2], "".join(pieces))

        def on_doctype(*declaration: Any) -> None:
            raise ValueError("its XML has a DOCTYPE")  # whose entities can expand without limit

        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = on_start, on_end
        parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = pieces.append, on_doctype
        with self._archive.open(part) as file:
            while block := file.read(_N_BLOCK_BYTES):
                n_unparsed += len(block)
                parser.Parse(_without_empty_rows(block))
                check_limit(n_unparsed, MAX_ROW_CHARACTERS, "bytes in one cell", "shorten it")
                check_limit(depth, _MAX_DEPTH, "nested XML elements", _WAY_OUT)
                yield
            parser.Parse(b"", True)
            yield


class _SheetReader:
    """Collect rows from the XML of a sheet: `<row><c><f>formula</f><v>value</v></c></row>`."""

    def __init__(self, book: Workbook) -> None:
        self._book = book
        self._rows: list[SheetRow] = []
        self._is_in_data = False
        self._line = self._column = self._n_characters = 0
        self._values: dict[int, Any] = {}
        self._cell: _Attributes = {}
        self._runs: list[str] = []  # of the cell's stored text
        self._is_formula = self._has_results = False
        self._zero_formulas: list[tuple[dict[int, Any], int]] = []

    def take_rows(self) -> list[SheetRow]:
        # XlsxWriter, which pandas uses, stores 0 for every formula and leaves the rest to Excel.
        if self._book.asks_to_recalculate and not self._has_results:
            for values, column in self._zero_formulas:
                values[column] = NO_STORED_VALUE
        check_limit(self._n_characters, MAX_WORKBOOK_BYTES, "characters", "save it as Parquet")
        rows, self._rows, self._zero_formulas = self._rows, [], []
        return rows

    def start(self, tag: str, attributes: _Attributes) -> None:
        if tag == "c":
            self._cell, self._runs, self._is_formula = attributes, [], False
            if reference := attributes.get("r"):
                self._column = column_index_from_string(reference.rstrip("0123456789"))
            else:
                self._column += 1
            if self._column > _MAX_COLUMNS:
                raise ValueError(f"row {self._line} runs past the limit of column XFD")
        elif tag == "row" and self._is_in_data:
            line = int(float(attributes.get("r", self._line + 1)))
            if not self._line < line <= _MAX_ROWS:
                raise ValueError(f"row {line} is out of order or past the limit of {_MAX_ROWS:,}")
            self._line, self._column, self._values = line, 0, {}
        elif tag == "sheetData":
            self._is_in_data = True

    def end(self, tag: str, text: str) -> None:
        if tag == "v" or tag == "t":
            self._runs.append(text)
        elif tag == "c":
            self._end_cell("".join(self._runs))
        elif tag == "f":
            self._is_formula = True
        elif tag == "rPh":
            self._runs.pop()
        elif tag == "row" and self._is_in_data and self._values:
            self._rows.append((self._line, self._values))
        elif tag == "sheetData":
            self._is_in_data = False

    def _end_cell(self, text: str) -> None:
        column, kind = self._column - 1, self._cell.get("t", "n")
        if text:
            value = self._value(text, kind)
            if value != "":
                self._values[column] = value
        if not self._is_formula:
            return
        if text == "0" and kind == "n":
            self._zero_formulas.append((self._values, column))
        elif text or (self._runs and kind in ("str", "inlineStr")):  # the result may be ""
            self._has_results = True
        else:
            self._values[column] = NO_STORED_VALUE

    def _value(self, text: str, kind: str) -> Any:
        if kind == "n":
            number = _number(text)
            is_duration = self._book.time_styles.get(self._cell.get("s", "0"))
            if is_duration is None:
                return number
            try:
                time = from_excel(number, self._book.epoch, timedelta=is_duration)
            except (OverflowError, ValueError):
                return "#VALUE!"
            return time if isinstance(time, datetime) else str(time)
        if kind == "s":
            string = self._book.strings[int(text)]
            self._n_characters += len(string)
            return string
        if kind == "b":
            return text in ("1", "true")
        if kind == "d" and text[4:5] == "-":  # not a time of day alone
            return datetime.fromisoformat(text.removesuffix("Z"))
        return text


def _number(text: str) -> int | float:
    if len(text) < 20 and text.isdigit():
        return int(text)
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _without_empty_rows(block: bytes) -> bytes:
    """Cut out a block's whole rows if none has a value. Parsing them would take far longer."""
    first, last = block.find(b'<row r="'), block.rfind(b'<row r="')
    if any(block.find(tag, first, last) >= 0 for tag in (b"<v", b"<is", b"<f")):
        return block
    return block[:first] + block[last:]


def _check_archive(archive: zipfile.ZipFile) -> None:
    names = archive.namelist()
    for name, kind in _OTHER_ARCHIVES.items():
        if name in names:
            raise InputError(f"this is {kind}; {_WAY_OUT}")
    if "_rels/.rels" not in names:
        contents = quote_all(names, most=3) or "nothing"
        raise InputError(f"this is a zip archive of {contents}; unpack it first")
    entries = archive.infolist()
    for entry in entries:
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("Excel does not use this compression")
        check_compression(entry.file_size, entry.compress_size, "save the table as CSV")
    n_bytes = sum(entry.file_size for entry in entries)
    check_compression(n_bytes, sum(entry.compress_size for entry in entries), _WAY_OUT)
    check_limit(n_bytes, MAX_WORKBOOK_BYTES, "bytes unpacked", "save the table as CSV")


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        expat.ExpatError,
        LookupError,
        OverflowError,
        RuntimeError,  # an encrypted entry, or an unknown zip version
        ValueError,
    ) as error:
        cause = " ".join(str(error).split())[:120]
        raise InputError(
            f"this is damaged, or not an Excel workbook ({cause}); {_WAY_OUT}"
        ) from None
