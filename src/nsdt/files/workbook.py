"""Find the table in an Excel workbook, and read it with the types that its cells have."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from itertools import islice, takewhile
from typing import IO, Any

import numpy as np
import pandas as pd
from openpyxl.utils import get_column_letter

from nsdt.errors import InputError, quote_all
from nsdt.files.header import N_HEAD_ROWS, Header, find_header, no_header_error
from nsdt.files.header import Row as TextRow
from nsdt.files.layout import table_rows
from nsdt.files.options import ReadOptions
from nsdt.files.source import Skipped, Source, n_batch_rows
from nsdt.files.xlsx import NO_STORED_VALUE, Sheet, SheetRow, Workbook
from nsdt.table.cells import name_key


def open_workbook(
    file: IO[bytes],
    wanted: Collection[str],
    options: ReadOptions,
    only_wanted: bool,
    n_batch_cells: int,
) -> Source:
    book = Workbook(file)
    sheet, header = _find_table(book, wanted, options)
    wanted_keys, dropped_keys = set(map(name_key, wanted)), set(map(name_key, options.drop))
    used = {
        place
        for place, key in enumerate(map(name_key, header.names))
        if key in wanted_keys or not (only_wanted or key in dropped_keys)
    }
    skipped = Skipped()
    rows = _table_values(book.rows(sheet), header, skipped)
    batches = _batches(rows, sheet, header.width, used, n_batch_cells)
    return Source(header.names, batches, skipped=skipped)


def _find_table(
    book: Workbook, wanted: Collection[str], options: ReadOptions
) -> tuple[Sheet, Header]:
    """Choose the sheet that has the most wanted names."""
    last_line = N_HEAD_ROWS + (options.header_line or 0)
    headers, heads = {}, {}
    for sheet in _candidate_sheets(book.sheets, options.sheet):
        head = list(takewhile(lambda row: row[0] <= last_line, book.rows(sheet)))
        width = max((max(values) + 1 for _, values in head), default=0)
        rows = [(line, _as_text(values, width)) for line, values in head]
        if header := find_header(rows, wanted, options):
            headers[sheet], heads[sheet] = header, dict(head)
    if not headers:
        raise no_header_error(options)
    most = max(header.n_found for header in headers.values())
    sheets = [sheet for sheet, header in headers.items() if header.n_found == most]
    if len(sheets) > 1 and most:
        names = quote_all([sheet.name for sheet in sheets])
        raise InputError(f"the table could be on {names}; choose with --sheet")
    sheet = max(sheets, key=lambda sheet: headers[sheet].width)
    header = headers[sheet]
    for place, value in heads[sheet][header.line].items():
        if value is NO_STORED_VALUE and place < header.width:
            raise _formula_error(sheet, header.line, place)
    return sheet, header


def _candidate_sheets(sheets: list[Sheet], chosen: str | None) -> list[Sheet]:
    if chosen is None:
        return [sheet for sheet in sheets if sheet.is_visible]
    if found := [sheet for sheet in sheets if name_key(sheet.name) == name_key(chosen)]:
        return found[:1]
    names = quote_all([sheet.name for sheet in sheets])
    raise InputError(f"--sheet {chosen!r} is not among its sheets, {names}")


def _as_text(values: dict[int, Any], width: int) -> list[str]:
    """Return a row as the text in which the header, units and notes are looked for."""
    cells = [""] * width
    for place, value in values.items():
        if place < width:
            cells[place] = "0" if value is NO_STORED_VALUE else str(value)
    return cells


def _table_values(rows: Iterable[SheetRow], header: Header, skipped: Skipped) -> Iterator[SheetRow]:
    """Let `table_rows` choose rows by their text, and yield the values of those that it keeps."""
    width = header.width
    waiting: deque[SheetRow] = deque()

    def text_rows() -> Iterator[TextRow]:
        last_line = 0
        for line, values in rows:
            if line > last_line + 1:
                yield last_line + 1, [""] * max(width, 2)  # stands for all the empty rows here
            last_line = line
            beside = [place for place, value in values.items() if place >= width]
            if beside and line >= header.line:
                skipped.add(f"cell {_reference(line, beside[0])} (to the right of the table)")
            if len(beside) == len(values):
                yield line, [""] * max(width, 2)
            else:
                waiting.append((line, values))
                yield line, _as_text(values, width)

    for line, _ in table_rows(text_rows(), header, skipped):
        while waiting[0][0] < line:
            waiting.popleft()
        yield waiting.popleft()


def _batches(
    rows: Iterator[SheetRow], sheet: Sheet, width: int, used: set[int], n_batch_cells: int
) -> Iterator[pd.DataFrame]:
    while True:
        lines, table = [], []
        for line, values in islice(rows, n_batch_rows(n_batch_cells, width)):
            for place, value in values.items():
                if value is NO_STORED_VALUE:
                    if place in used:
                        raise _formula_error(sheet, line, place)
                    values[place] = None
            lines.append(line)
            table.append([values.get(place) for place in range(width)])
        if not lines:
            return
        cells = np.array(table, dtype=object)
        yield pd.DataFrame(cells, index=pd.Index(lines, name="line"), dtype=object)


def _reference(line: int, place: int) -> str:
    return f"{get_column_letter(place + 1)}{line}"


def _formula_error(sheet: Sheet, line: int, place: int) -> InputError:
    return InputError(
        f"cell {_reference(line, place)} of {sheet.name!r} is a formula with no stored value; "
        "open the workbook in Excel or LibreOffice, recalculate it and save it"
    )
