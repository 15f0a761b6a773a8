"""Read CSV and other delimited text."""

import csv
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa

from nsdt.errors import InputError
from nsdt.files.header import N_HEAD_ROWS, Header, Row, find_header, no_header_error
from nsdt.files.layout import Skipped, Source, check_row_length, n_batch_rows, table_rows
from nsdt.files.options import ReadOptions
from nsdt.files.text import split_lines
from nsdt.limits import MAX_ROW_CELLS, MAX_ROW_CHARACTERS

_SEPARATORS = ",;\t| "
_N_PYTHON_CELLS = 100_000  # Python strings take several times the memory of Arrow's


def open_delimited(blocks: Iterator[str], wanted: Collection[str], options: ReadOptions) -> Source:
    """Find the separator and the header in the first lines, and stream the rows below."""
    csv.field_size_limit(2 * MAX_ROW_CHARACTERS)  # so that our own limit is met first
    head, blocks = _read_head(blocks, N_HEAD_ROWS + (options.header_line or 0))
    for line, text in enumerate(head, 1):
        if "\0" in text:
            raise InputError(
                f"line {line} has a NUL byte, so the file is binary or damaged; "
                "if it is UTF-16 text, give --encoding utf-16-le; if not, unpack it or save the "
                "table as CSV"
            )
    headers = {}
    for separator in options.separator or _SEPARATORS:
        rows = _split_rows(head, separator, strict=False)
        shortened = [(line, cells[: MAX_ROW_CELLS + 1]) for line, cells in rows]
        if header := find_header(shortened, wanted, options):
            headers[separator] = header
    if not headers:
        raise no_header_error(options)
    separator = max(headers, key=lambda separator: _score(headers[separator], separator))
    header, skipped = headers[separator], Skipped()
    check_row_length(header.line, header.n_cells)
    rows = table_rows(_split_rows(blocks, separator), header, skipped)
    return Source(header.names, _batches(rows, header.width), separator, skipped)


def _read_head(blocks: Iterator[str], n_lines: int) -> tuple[list[str], Iterator[str]]:
    """Return the first lines, and the blocks from the start again."""
    head: list[str] = []
    seen = []
    for block in blocks:
        seen.append(block)
        head += islice(split_lines([block]), n_lines - len(head))
        if len(head) == n_lines or sum(map(len, seen)) > MAX_ROW_CHARACTERS:
            break
    return head, chain(seen, blocks)


def _score(header: Header, separator: str) -> tuple[float, ...]:
    """Rank a separator by the wanted names that it finds, then by how evenly it splits rows."""
    is_split = header.width > 1
    if separator == " " and not (is_split and header.share_as_wide > 0.9):
        return 0, False, header.share_as_wide  # these spaces are inside the cells
    return header.n_found, is_split, header.share_as_wide


def _split_rows(blocks: Iterable[str], separator: str, strict: bool = True) -> Iterator[Row]:
    line = 1  # where the row that is being read starts

    def limited_blocks() -> Iterator[str]:
        """Quoted line breaks let one row run through any number of blocks."""
        n_characters = 0
        for block in blocks:
            line_before = line
            yield block
            n_characters = n_characters + len(block) if line == line_before else 0
            if strict and n_characters > MAX_ROW_CHARACTERS:
                raise InputError(
                    f"the row on line {line} is longer than the limit of "
                    f"{MAX_ROW_CHARACTERS:,} characters; look for an unclosed quote there"
                )

    lines = split_lines(limited_blocks())
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"line {line} has a stray or unclosed quote ({error}); mend that line"
        ) from None


def _batches(rows: Iterator[Row], width: int) -> Iterator[pd.DataFrame]:
    while True:
        lines, arrays, cells = [], [], []
        for line, row in islice(rows, n_batch_rows(width)):
            lines.append(line)
            cells += row
            if len(cells) > _N_PYTHON_CELLS:
                arrays.append(pa.array(cells, pa.large_string()))
                cells = []
        if not lines:
            return
        flat = pa.concat_arrays([*arrays, pa.array(cells, pa.large_string())])  # row after row
        starts = np.arange(len(lines)) * width
        # `take` reserves more than it fills, and a concatenation of one array is an exact copy.
        taken = (pa.concat_arrays([flat.take(starts + place)]) for place in range(width))
        columns = {place: pd.array(column, "str") for place, column in enumerate(taken)}
        del arrays, flat
        yield pd.DataFrame(columns, index=pd.Index(lines, name="line"))
