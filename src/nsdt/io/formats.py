"""Opening delimited text, Excel and Parquet alike: as names, and batches of raw cells."""

import csv
import gzip
import io
import warnings
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nsdt.errors import InputError
from nsdt.io.layout import N_HEAD_ROWS, Header, Row, find_header, table_rows
from nsdt.io.names import tidy
from nsdt.io.options import ReadOptions
from nsdt.limits import MAX_COLUMNS, check_limit
from nsdt.tabular.frames import quote_all

N_BATCH_CELLS = 4_000_000

_MAX_BATCH_ROWS = 100_000
_N_BLOCK_CELLS = 100_000  # held as Python strings, which take several times the room
_SEPARATORS = ",;\t| "
_MAX_CELL_CHARACTERS = 10_000_000


@dataclass
class Source:
    """A batch's columns are numbered by place, and its index is the line or row in the file."""

    names: list[str]
    batches: Iterator[pd.DataFrame]
    separator: str | None = None
    skipped: list[str] = field(default_factory=list)  # grows as the batches are read

    def take_notices(self) -> list[str]:
        shown, n_more = ", ".join(self.skipped[:5]), len(self.skipped) - 5
        self.skipped.clear()
        return [f"skipped {shown}" + f" and {n_more:,} more" * (n_more > 0)] if shown else []


@contextmanager
def open_source(path: Path, wanted: Collection[str], options: ReadOptions) -> Iterator[Source]:
    """Open a file by what it holds, whatever its name. The wanted names mark its header."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("rb"))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        if not file.seekable():
            raise InputError(f"cannot read {path}: it is a pipe; save it as a file first")
        start = file.read(4)
        file.seek(0)
        with _naming(path):
            if start == b"PAR1":
                source = _parquet(file)
            elif start == b"PK\x03\x04":
                source = _workbook(file, wanted, options)
            elif start == b"\xd0\xcf\x11\xe0":
                raise InputError("an old or locked Excel file; save it as .xlsx or CSV")
            else:
                raw: Any = gzip.open(file) if start[:2] == b"\x1f\x8b" else file  # noqa: SIM115
                source = _delimited(raw, wanted, options)
            check_limit(len(source.names), MAX_COLUMNS, "columns", "keep the useful ones")
        source.batches = _named_batches(source.batches, path)
        yield source


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except UnicodeError:
        raise InputError(
            f"{path.name} is not text in UTF-8 or the encoding given; if it is a table, name its "
            "encoding, such as --encoding cp1252 or --encoding utf-16"
        ) from None
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        cause = " ".join(str(error).split())[:120]
        raise InputError(f"{path.name} is damaged or cut short ({cause}); save it again") from None


def _named_batches(batches: Iterator[pd.DataFrame], path: Path) -> Iterator[pd.DataFrame]:
    with _naming(path):
        first = next(batches, None)
        if first is None:
            raise InputError("there are no rows under the header")
        yield first
        yield from batches


def _delimited(file: IO[bytes], wanted: Collection[str], options: ReadOptions) -> Source:
    try:
        text = io.TextIOWrapper(file, options.encoding or "utf-8-sig", newline="")
    except LookupError:
        raise InputError(f"--encoding {options.encoding!r} is unknown; try cp1252") from None
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    head = list(islice(text, N_HEAD_ROWS + (options.header_line or 0)))
    if n_line := next((n for n, line in enumerate(head, 1) if "\0" in line), 0):
        raise InputError(
            f"line {n_line} has a NUL byte, so the file is binary or damaged; "
            "if it is UTF-16 text, give --encoding utf-16-le"
        )
    headers = {}
    for separator in options.separator or _SEPARATORS:
        rows = list(_split(head, separator, strict=False))
        if header := find_header(rows, wanted, options.header_line):
            headers[separator] = header
    if not headers:
        raise _no_header(options)
    separator = max(headers, key=lambda separator: _merit(headers[separator], separator))
    source = _from_rows(_split(chain(head, text), separator), headers[separator])
    source.separator = separator
    return source


def _merit(header: Header, separator: str) -> tuple[float, ...]:
    is_split = len(header.cells) > 1 and (separator != " " or header.fit > 0.9)
    return header.n_found * (is_split or separator != " "), is_split, header.fit


def _split(lines: Iterable[str], separator: str, strict: bool = True) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"line {line} has a stray or unclosed quote ({error}); mend that line"
        ) from None


def _workbook(file: IO[bytes], wanted: Collection[str], options: ReadOptions) -> Source:
    from nsdt.io.workbook import Workbook

    with warnings.catch_warnings(action="ignore"):  # openpyxl warns of styles that it skips
        book = Workbook(file, options.decimal or ".")
        headers = {}
        for sheet in book.sheets(options.sheet):
            head = book.rows(sheet, N_HEAD_ROWS + (options.header_line or 0))
            if header := find_header(head, wanted, options.header_line):
                headers[sheet] = header
        if not headers:
            raise _no_header(options)
        most = max(header.n_found for header in headers.values())
        sheets = [sheet for sheet, header in headers.items() if header.n_found == most]
        if len(sheets) > 1 and most:
            raise InputError(f"the table could be on {quote_all(sheets)}; choose with --sheet")
        sheet = max(sheets, key=lambda sheet: len(headers[sheet].cells))
        return _from_rows(book.rows(sheet), headers[sheet])


def _no_header(options: ReadOptions) -> InputError:
    if options.header_line:
        return InputError(f"--header-line {options.header_line} is an empty line or past the end")
    return InputError(
        f"it is empty (if the table starts past line {N_HEAD_ROWS}, give --header-line)"
    )


def _from_rows(rows: Iterable[Row], header: Header) -> Source:
    skipped: list[str] = []
    batches = _text_batches(table_rows(rows, header, skipped), len(header.cells))
    return Source(header.names, batches, skipped=skipped)


def _text_batches(rows: Iterator[Row], width: int) -> Iterator[pd.DataFrame]:
    while True:
        lines, blocks, cells = [], [], []
        for line, row in islice(rows, _n_batch_rows(width)):
            lines.append(line)
            cells += row
            if len(cells) > _N_BLOCK_CELLS:
                blocks.append(pa.array(cells, pa.large_string()))
                cells = []
        if not lines:
            return
        flat = pa.concat_arrays([*blocks, pa.array(cells, pa.large_string())])
        starts = np.arange(len(lines)) * width
        columns = {place: pd.array(flat.take(starts + place), "str") for place in range(width)}
        yield pd.DataFrame(columns, index=pd.Index(lines, name="line"))


def _parquet(file: IO[bytes]) -> Source:
    from pyarrow.parquet import ParquetFile

    parquet = ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
    names = [tidy(name) for name in parquet.schema_arrow.names]

    def batches() -> Iterator[pd.DataFrame]:
        n_rows = 0
        for batch in parquet.iter_batches(_n_batch_rows(len(names))):
            batch.validate(full=True)
            columns = dict(enumerate(map(pd.arrays.ArrowExtensionArray, batch.columns)))
            index = pd.RangeIndex(n_rows + 1, n_rows + 1 + len(batch), name="row")
            n_rows += len(batch)
            yield pd.DataFrame(columns, index=index)

    return Source(names, batches())


def _n_batch_rows(width: int) -> int:
    return min(N_BATCH_CELLS // max(width, 1), _MAX_BATCH_ROWS)
