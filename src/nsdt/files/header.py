"""Find the header among the first rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain

from nsdt.errors import InputError
from nsdt.files.options import ReadOptions
from nsdt.files.subheader import (
    count_subheaders,
    has_number,
    is_second_header,
    join_header_rows,
    numeric_columns,
)
from nsdt.table.cells import name_key, nearest

Row = tuple[int, list[str]]  # the line number, and the cells

N_HEAD_ROWS = 100  # the header is looked for among these

_MAX_TITLE_ROWS = 5
_NUMBER = re.compile(r"\s*-?\d[\d.,]*\s*")


@dataclass(frozen=True)
class Header:
    rows: list[Row]  # the header's own row, then any second header row and rows of units
    names: list[str]  # one per column of the table
    n_cells: int  # in the header's line, with the empty ones to the right of the table
    n_found: int  # how many of the wanted names it has
    share_as_wide: float  # of the rows below, those that have `n_cells` cells
    numeric: frozenset[int]  # the columns whose first cells are numbers or dates

    @property
    def line(self) -> int:
        return self.rows[0][0]

    @property
    def width(self) -> int:
        return len(self.names)


def find_header(
    head: Sequence[Row], wanted: Collection[str], options: ReadOptions
) -> Header | None:
    """Return the first row that is as wide as the table and has the wanted names, if any."""
    given_line = options.header_line
    rows = [row for row in head if not is_empty(row[1]) and row[0] >= (given_line or 0)]
    if not rows or (given_line and rows[0][0] != given_line):
        return None
    keys = {name_key(name) for name in wanted}
    codes = {name_key(code) for code in chain(*options.missing.values())}
    place = 0 if given_line else _header_place(rows, keys)
    start, n_rows, cells = _with_second_row(rows, place, keys, codes)

    below = [cells for _, cells in rows[start + n_rows :]]
    if _has_row_names(cells, below):
        cells = ["", *cells]
    n_subheaders = count_subheaders(below, len(cells), codes)
    n_rows, below = n_rows + n_subheaders, below[n_subheaders:]
    width = _table_width(cells, below, keys)
    names = [cell.replace("\ufeff", "").strip() for cell in cells[:width]]
    return Header(
        rows=rows[start : start + n_rows],
        names=[name or f"column {number}" for number, name in enumerate(names, 1)],
        n_cells=len(cells),
        n_found=_n_found(cells, keys),
        share_as_wide=sum(len(row) == len(cells) for row in below) / max(len(below), 1),
        numeric=numeric_columns(below, width),
    )


def no_header_error(options: ReadOptions) -> InputError:
    if options.header_line:
        return InputError(f"--header-line {options.header_line} is an empty line or past the end")
    return InputError(
        f"it is empty (if the table starts past line {N_HEAD_ROWS}, give --header-line)"
    )


def is_empty(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def filled_places(cells: list[str]) -> list[int]:
    return [place for place, cell in enumerate(cells) if cell.strip()]


def _header_place(rows: Sequence[Row], keys: set[str]) -> int:
    n_filled = [len(filled_places(cells)) for _, cells in rows]
    usual = max(Counter(n_filled).items(), key=lambda item: (item[1], item[0]))[0]
    wide = [place for place, n in enumerate(n_filled) if n > usual / 2]
    # A header comes no later than the first row of numbers, whatever words the later rows hold.
    first_numbers = next((place for place in wide if _has_two_numbers(rows[place][1], keys)), None)
    candidates = [place for place in wide if first_numbers is None or place <= first_numbers]
    n_found = {place: _n_found(rows[place][1], keys) for place in wide}
    best = max(candidates, key=lambda place: (n_found[place], -place))
    if not n_found[best]:
        best = max(wide, key=lambda place: (n_found[place], -place))
    if not n_found[best]:  # perhaps a name is misspelled, which the error message will show
        name = min(keys, default="")
        return next((place for place in wide[:3] if nearest(name, rows[place][1])), wide[0])
    under = best + 1  # a row of group titles may repeat a name from the header under it
    if (
        under in candidates
        and under != first_numbers
        and n_found[under] == n_found[best]
        and n_filled[under] > n_filled[best] + 1
    ):
        return under
    return best


def _with_second_row(
    rows: Sequence[Row], place: int, keys: set[str], codes: set[str]
) -> tuple[int, int, list[str]]:
    """Return the header's first row, its number of rows, and its cells.

    The row at `place` may be either row of a header of two. It may also be a row of data, if
    the header rows have so many blank cells that neither was taken for the header.
    """
    single = rows[place][1]
    n_found = _n_found(single, keys)
    if n_found and has_number(single):
        n_found -= 1  # a wanted name may be a level in a row of data, so a tie goes to the pair
    for start in range(min(place + 1, len(rows) - 1)):
        if _MAX_TITLE_ROWS < start < place - 2:
            continue
        (_, top), (_, lower) = rows[start : start + 2]
        if not is_second_header(top, lower, [cells for _, cells in rows[start + 2 :]], codes):
            continue
        is_lower_wanted = _n_found(lower, keys) >= max(_n_found(top, keys), 1)
        joined = join_header_rows(top, lower, keys, prefer_lower=is_lower_wanted)
        finds_more = _n_found(joined, keys) > n_found
        if finds_more or start == place or (start == place - 1 and joined != lower):
            return start, 2, joined
    return place, 1, single


def _table_width(header: list[str], below: list[list[str]], keys: set[str]) -> int:
    """Return the number of columns, without the notes that people put to the right of a table."""
    n_filled = Counter(place for row in below for place in filled_places(row))
    width, is_past_gap = 0, False
    for place, name in enumerate(header):
        is_mostly_filled = n_filled[place] > len(below) / 2
        if name.strip():
            belongs = not is_past_gap or is_mostly_filled or name_key(name) in keys
        else:
            belongs = not is_past_gap and is_mostly_filled
        if belongs:
            width, is_past_gap = place + 1, False
        elif width and not n_filled[place] and not name.strip():
            is_past_gap = True
    return width


def _has_two_numbers(cells: list[str], keys: set[str]) -> bool:
    return sum(bool(_NUMBER.fullmatch(cell)) and cell not in keys for cell in cells) > 1


def _has_row_names(header: list[str], below: list[list[str]]) -> bool:
    """R writes a name before each row, and nothing for it in the header."""
    longer = [row for row in below if len(row) == len(header) + 1]
    return (
        len(longer) > 0.9 * len(below)
        and any(row[-1].strip() for row in longer)
        and len({row[0] for row in longer}) == len(longer)
    )


def _n_found(cells: list[str], keys: set[str]) -> int:
    return len(keys.intersection(map(name_key, filter(None, cells))))
