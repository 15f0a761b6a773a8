"""An open table as every format returns it, without the titles, notes and totals around it."""

import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

import pandas as pd
import pyarrow as pa

from nsdt.errors import InputError
from nsdt.files.header import Header, Row, filled_places, is_empty, is_word
from nsdt.limits import MAX_ROW_CELLS, MAX_SKIPPED_LINES
from nsdt.table.cells import name_key

N_BATCH_CELLS = 4_000_000

_MAX_BATCH_ROWS = 100_000
_MAX_FOOTER_ROWS = 20
_N_SHOWN = 5

_TOTAL = re.compile(r"(grand )?(totals?|sum):?")
_SUMMARY = re.compile(r"(average|mean|median|min|max|count|std|sd|stdev):?")
_FOOTNOTE = re.compile(r"(sources?|notes?):.*|\*+ ?\w+ .*")


@dataclass
class Skipped:
    """What a reader left out: the first few described, and the rest counted."""

    shown: list[str] = field(default_factory=list)
    n_more: int = 0

    def add(self, description: str) -> None:
        if len(self.shown) < _N_SHOWN:
            self.shown.append(description)
        else:
            self.n_more += 1


@dataclass
class Source:
    """An open table.

    Attributes
    ----------
    names : list of str
        The column names, as the file has them.
    batches : iterator of DataFrame
        The raw cells. Columns are numbered from 0, and the index is the line or row in the file.
        A text file gives `str` columns, Parquet and ARFF give Arrow columns, and a workbook gives
        `object` columns of str, int, float, bool, datetime and None.
    separator : str or None
        The separator of a delimited text file.
    skipped : Skipped
        Grows as the batches are read.
    """

    names: list[str]
    batches: Iterator[pd.DataFrame]
    separator: str | None = None
    skipped: Skipped = field(default_factory=Skipped)

    def take_notices(self) -> list[str]:
        """Return a notice of what was skipped since the last call, if anything was."""
        if not self.skipped.shown:
            return []
        notice = "skipped " + ", ".join(self.skipped.shown)
        if self.skipped.n_more:
            notice += f" and {self.skipped.n_more:,} more"
        self.skipped.shown, self.skipped.n_more = [], 0
        return [notice]


def n_batch_rows(n_columns: int) -> int:
    return max(1, min(N_BATCH_CELLS // max(n_columns, 1), _MAX_BATCH_ROWS))


def arrow_batch(columns: list[pa.Array], index: pd.Index) -> pd.DataFrame:
    arrays = {place: pd.arrays.ArrowExtensionArray(cells) for place, cells in enumerate(columns)}
    return pd.DataFrame(arrays, index=index)


def table_rows(rows: Iterable[Row], header: Header, skipped: Skipped) -> Iterator[Row]:
    """Yield the table's own rows, all as wide as the header, and add the others to `skipped`."""
    rows = iter(rows)
    _skip_header(rows, header, skipped)
    width = header.width
    header_rows = [[name_key(cell) for cell in cells[:width]] for _, cells in header.rows]
    # One look at the middle cell is enough to pass most rows, which keeps this loop fast.
    middle = width // 2
    suspect = {""} | {
        cell.strip().casefold() for _, cells in header.rows for cell in cells[middle : middle + 1]
    }
    held: deque[Row] = deque()  # only the end of the file shows whether the last rows are a footer
    after_blank_cells: deque[int] = deque(maxlen=_MAX_FOOTER_ROWS)  # lines under a row like ",,,"
    first_empty, has_blank_cells, is_gap_noted = 0, False, False
    for row in rows:
        line, cells = row
        if len(cells) != width or cells[middle].strip().casefold() in suspect:
            check_row_length(line, len(cells))
            if line - (held[-1][0] if held else header.line) > MAX_SKIPPED_LINES:
                raise InputError(
                    f"more than the limit of {MAX_SKIPPED_LINES:,} lines before line {line:,} "
                    "hold no row of the table; remove them"
                )
            if len(cells) > width and len(cells) == header.n_cells:
                if not is_empty(cells[width:]):
                    skipped.add(f"cells to the right of the table on line {line}")
                cells = cells[:width]
            if is_empty(cells) and (header.n_cells > 1 or len(cells) != 1):
                first_empty = first_empty or line
                has_blank_cells = has_blank_cells or bool(cells)
                continue
            if width > 1 and any(_is_same(cells, keys) for keys in header_rows):
                if held and len(filled_places(held[-1][1])) == 1:
                    skipped.add(f"line {held.pop()[0]} (a title)")
                skipped.add(f"line {line} (the header again)")
                continue
            if len(cells) != width and _is_remark(cells, width):
                skipped.add(f"line {line} (a remark: {cells[0][:30]!r})")
                continue
            if len(cells) < width or not is_empty(cells[width:]):
                raise InputError(
                    f"line {line} has {len(cells)} cells but the header (line {header.line}) has "
                    f"{width}; mend that line if it is cut short or broken, "
                    "or give --separator or --header-line"
                )
            row = line, cells[:width]
        if first_empty:  # empty rows are worth a notice only if they shift later ones
            if not is_gap_noted:
                skipped.add(f"empty rows (the first on line {first_empty})")
            if has_blank_cells:
                after_blank_cells.append(line)
            first_empty, has_blank_cells, is_gap_noted = 0, False, True
        held.append(row)
        if len(held) > _MAX_FOOTER_ROWS:
            yield held.popleft()

    last_rows = list(held)
    end = _footer_start(last_rows, after_blank_cells, header)
    for line, cells in last_rows[end:]:
        kind = "a total" if _TOTAL.fullmatch(_label(cells)) else "a note below the table"
        skipped.add(f"line {line} ({kind})")
    yield from last_rows[:end]


def check_row_length(line: int, n_cells: int) -> None:
    if n_cells > MAX_ROW_CELLS:
        raise InputError(
            f"line {line} runs past the limit of {MAX_ROW_CELLS:,} cells; "
            "check that this is a table with one row on each line"
        )


def _skip_header(rows: Iterator[Row], header: Header, skipped: Skipped) -> None:
    for line, cells in rows:
        if line == header.line:
            if len(cells) == header.n_cells and not is_empty(cells[header.width :]):
                skipped.add(f"cells to the right of the table on line {line}")
        elif not is_empty(cells):
            kind = "above the header" if line < header.line else "units or a second header row"
            skipped.add(f"line {line} ({kind})")
        if line >= header.rows[-1][0]:
            return


def _is_same(cells: list[str], keys: list[str]) -> bool:
    if len(cells) < len(keys):
        return False
    return all(name_key(cell) == key for cell, key in zip(cells, keys, strict=False))


def _is_remark(cells: list[str], width: int) -> bool:
    """Whether a row is a comment or one phrase. One word or number may be a truncated row."""
    first = cells[0].strip()
    is_phrase = len(cells) == 1 < width and " " in first and not first[0].isdigit()
    return is_phrase or first.startswith(("# ", "```")) or first == "#"


def _footer_start(rows: list[Row], after_blank_cells: Collection[int], header: Header) -> int:
    """Return how many of the last rows come before the totals and notes under the table.

    A row with few cells may be a real one with missing values. It counts as a note only if an
    empty row sets it apart, or if it reads like one.
    """
    start = len(rows)
    n_fullest = max((len(filled_places(cells)) for _, cells in rows), default=0)
    for place in range(len(rows) - 1, 0, -1):
        line, cells = rows[place]
        filled, label = filled_places(cells), _label(cells)
        if label in (_label(above) for _, above in rows[:place]):
            label = ""  # a level that happens to be called "Total"
        is_misplaced = any(column in header.numeric and is_word(cells[column]) for column in filled)
        is_alone = len(filled) == 1 < header.width
        is_certain = bool(_TOTAL.fullmatch(label)) or (
            is_alone and bool(_FOOTNOTE.fullmatch(label) or (is_misplaced and " " in label))
        )
        is_possible = (
            (is_alone and n_fullest > 2)
            or len(filled) <= n_fullest / 4
            or bool(_SUMMARY.fullmatch(label))
            or (len(filled) <= header.width / 2 and (is_misplaced or label.endswith(":")))
        )
        if not is_certain and not is_possible:
            break
        if line in after_blank_cells or (is_certain and start == place + 1):
            start = place
    return start


def _label(cells: list[str]) -> str:
    return name_key(next((cell for cell in cells if cell.strip()), ""))
