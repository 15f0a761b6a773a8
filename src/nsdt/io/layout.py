"""Finding the header and the table among the rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from nsdt.errors import InputError
from nsdt.io.names import name_key, nearest, tidy

Row = tuple[int, list[str]]  # the line number, and the cells

N_HEAD_ROWS = 100  # the header is looked for among these

_TOTAL = re.compile(r"\s*(grand )?(totals?|sum):?\s*", re.IGNORECASE)
_NUMBER = re.compile(r"\s*-?\d[\d.,]*\s*")


@dataclass(frozen=True)
class Header:
    line: int
    cells: list[str]  # one per column; empty where the file gives no name
    n_found: int  # of the wanted names
    fit: float  # the share of the following rows that are as wide

    @property
    def names(self) -> list[str]:
        return [tidy(cell) or f"column {place}" for place, cell in enumerate(self.cells, 1)]


def find_header(head: Sequence[Row], wanted: Collection[str], line: int | None) -> Header | None:
    """The header is the first row that is as wide as the table and has the wanted names."""
    rows = [row for row in head if _n_filled(row[1]) and row[0] >= (line or 0)]
    if not rows or (line and rows[0][0] != line):
        return None
    keys = {name_key(name) for name in wanted}
    place = 0 if line else _header_place(rows, keys)
    (line, cells), below = rows[place], [cells for _, cells in rows[place + 1 :]]
    if _has_row_names(cells, below):
        cells = ["", *cells]
    fit = sum(len(row) == len(cells) for row in below) / max(len(below), 1)
    n_used = max(map(_n_used, [cells, *(row[: len(cells)] for row in below)]))
    return Header(line, cells[:n_used], _n_found(cells, keys), fit)


def _header_place(rows: Sequence[Row], keys: set[str]) -> int:
    filled = [_n_filled(cells) for _, cells in rows]
    usual = max(Counter(filled).items(), key=lambda item: (item[1], item[0]))[0]
    wide = [place for place, n in enumerate(filled) if n > usual / 2] or [0]
    # A header comes no later than the first row of figures, whatever words the later rows hold.
    first_figures = next((place for place in wide if _has_figures(rows[place][1], keys)), None)
    candidates = [place for place in wide if first_figures is None or place <= first_figures]
    found = {place: _n_found(rows[place][1], keys) for place in wide}
    best = max(candidates, key=lambda place: (found[place], -place))
    if not found[best]:
        best = max(wide, key=lambda place: (found[place], -place))
    if found[best]:
        under = best + 1  # a row of group titles may repeat a name from the header under it
        is_above = under in candidates and under != first_figures and found[under] == found[best]
        return under if is_above and filled[under] > filled[best] + 1 else best
    name = min(keys, default="")
    return next((place for place in wide[:3] if nearest(name, rows[place][1])), wide[0])


def _has_figures(cells: list[str], keys: set[str]) -> bool:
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
    return len(keys.intersection(map(name_key, cells)))


def _n_filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _n_used(cells: list[str]) -> int:
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def table_rows(rows: Iterable[Row], header: Header, skipped: list[str]) -> Iterator[Row]:
    """Yield the table's own rows, all as wide as the header, and note what else was skipped."""
    width = len(header.cells)
    keys = [name_key(cell) for cell in header.cells]
    probe = width // 2  # one look at this cell tells most rows from all that is not a row
    suspect = ("", header.cells[probe].strip().casefold())
    held: Row | None = None  # only the next row tells whether this one is a title or a total
    first_empty, is_noted = 0, False  # empty rows matter only if they shift later ones
    for row in rows:
        line, cells = row
        if line <= header.line:
            if line < header.line and _n_filled(cells):
                skipped.append(f"line {line} (above the header)")
            continue
        if len(cells) != width or cells[probe].strip().casefold() in suspect:
            if not _n_filled(cells) and (width > 1 or not cells):
                first_empty = first_empty or line
                continue
            if width > 1 and [name_key(cell) for cell in cells[:width]] == keys:
                if held and _n_filled(held[1]) == 1:
                    skipped.append(f"line {held[0]} (a title)")
                    held = None
                skipped.append(f"line {line} (the header again)")
                continue
            if len(cells) != width and _is_remark(cells, width):
                skipped.append(f"line {line} (a remark: {cells[0][:30]!r})")
                continue
            if len(cells) < width or _n_used(cells) > width:
                raise InputError(
                    f"line {line} has {len(cells)} cells but the header (line {header.line}) has "
                    f"{width}; mend that line if it is cut short or broken, "
                    "or give --separator or --header-line"
                )
            row = line, cells[:width]
        if first_empty and not is_noted:
            skipped.append(f"empty rows (the first on line {first_empty})")
            is_noted = True
        if held:
            yield held
        held = row
    if held and _TOTAL.fullmatch(next((cell for cell in held[1] if cell.strip()), "")):
        skipped.append(f"line {held[0]} (a total)")
    elif held:
        yield held


def _is_remark(cells: list[str], width: int) -> bool:
    """A comment, or a lone phrase: a lone word or number is more likely a row cut short."""
    first = cells[0].strip()
    is_phrase = len(cells) == 1 < width and " " in first and not first[0].isdigit()
    return is_phrase or first.startswith(("# ", "```")) or first == "#"
