"""Finding the header among the first rows of a text file or a sheet, with any rows of units.

A row joins the header only if it cannot be a data row with missing cells, since losing a row of
data is worse than scoring a row of units. `keys` are the wanted names and `codes` the user's
codes for missing values, both as `name_key` gives them.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, islice

from nsdt.errors import InputError
from nsdt.files.options import ReadOptions
from nsdt.table.cells import name_key, nearest

Row = tuple[int, list[str]]  # the line number, and the cells

N_HEAD_ROWS = 100  # the header is looked for among these

_MAX_TITLE_ROWS = 5
_NUMBER = re.compile(r"\s*-?\d[\d.,]*\s*")
_N_SAMPLE_ROWS = 20
_MAX_SUBHEADERS = 3

# A number, an amount or a date, however it is written.
_NUMERIC = re.compile(
    r"[-+(<>~$€£¥₹\s]*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[-)%$€£\s]*"
    r"|\s*(\d{1,4}[-/.]\w{1,3}[-/.]\d|\d\d?:\d\d).*"
)
_NO_VALUE = re.compile(
    r"[(\[<]?(|[-–—.?*_x]+|#.*|\\n|n\.?/?[adkr]\.?|na[nt]|null|none|nil|[-+]?inf(inity)?|blank"
    r"|empty|missing.*|unk(nown)?|tb[acd]|pending|refused|declined|withheld|redacted|error"
    r"|undefined|(no|not|don't|prefer not) .*)[)\]>]?"
)
_UNIT = re.compile(
    r"\[.*\]|\(.*\)|(in |per )?((k|m|mn|bn|'?000s?|1,?000) ?)?("
    r"[%‰$€£¥₹°]|° ?[cfk]|deg(rees?)? ?[cf]?|percent|pct|count|units?|pcs|points|score"
    r"|eur(os?)?|usd|us\$|gbp|chf|jpy|cny|inr|cad|aud|sek|nok|dkk|pln|brl|dollars|thousands?"
    r"|millions?|years?|yrs?|months?|weeks?|days?|hours?|hrs?|h|min(ute)?s?|sec(ond)?s?|[mµμn]?s"
    r"|[kmµμn]?g|lbs?|oz|tonnes|[kcmµμn]?m[23²³]?|ft|inch(es)?|miles|[mdµμ]?l|[mµμ]?mol|mmhg|bpm"
    r"|pp[mb]|[hkm]?pa|m?bar|psi|[km]?wh?|[km]?hz|[km]?v|k?cal|k?j|db|mph|rpm|lux|[kmgt]b|iu"
    r"|int(eger)?\d*|float\d*|double|numeric|number|continuous|date(time)?|(yyyy|dd|mm|hh)\W.*"
    r")( ?(/|per ).*)?"
)
_DASHES = re.compile(r"[-–—=]+")  # for "no unit", or a line under the names
# What survey tools write under a question.
_SURVEY_LABEL = re.compile(r'(open-ended )?response|\{"importid":.*')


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
    if stacked := _stacked_rows(rows, place, keys, codes):
        gain = _n_found(stacked[2], keys) - _n_found(cells, keys)
        if gain > 0 or (gain == 0 and _has_repeats(cells)):
            start, n_rows, cells = stacked

    below = [cells for _, cells in rows[start + n_rows :]]
    if _has_row_names(cells, below):
        cells = ["", *cells]
    n_subheaders = _count_subheaders(below, len(cells), codes)
    n_rows, below = n_rows + n_subheaders, below[n_subheaders:]
    width = _table_width(cells, below, keys)
    names = [cell.replace("\ufeff", "").strip() for cell in cells[:width]]
    return Header(
        rows=rows[start : start + n_rows],
        names=[name or f"column {number}" for number, name in enumerate(names, 1)],
        n_cells=len(cells),
        n_found=_n_found(cells, keys),
        share_as_wide=sum(len(row) == len(cells) for row in below) / max(len(below), 1),
        numeric=_numeric_columns(below, width),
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
    """Return the position of the first wide row that has the most wanted names."""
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
    if n_found and _has_number(single):
        n_found -= 1  # a wanted name may be a level in a row of data, so a tie goes to the pair
    for start in range(min(place + 1, len(rows) - 1)):
        if _MAX_TITLE_ROWS < start < place - 2:
            continue
        (_, top), (_, lower) = rows[start : start + 2]
        if not _is_second_header(top, lower, [cells for _, cells in rows[start + 2 :]], codes):
            continue
        is_lower_wanted = _n_found(lower, keys) >= max(_n_found(top, keys), 1)
        joined = _join_header_rows(top, lower, keys, prefer_lower=is_lower_wanted)
        finds_more = _n_found(joined, keys) > n_found
        if finds_more or start == place or (start == place - 1 and joined != lower):
            return start, 2, joined
    return place, 1, single


def _stacked_rows(
    rows: Sequence[Row], place: int, keys: set[str], codes: set[str]
) -> tuple[int, int, list[str]] | None:
    """Join the rows of words around `place`, if that gives each column its own name.

    Return what `_with_second_row` does. "Wind, Wind" over "Speed, Dir" is "Wind Speed, Wind Dir".
    """
    table = [cells for _, cells in rows]
    width, start, stop = len(table[place]), place, place + 1
    numeric = _numeric_columns([row for row in table[stop:] if _has_number(row)], width)

    def is_names(row: list[str]) -> bool:
        n_words = sum(is_word(_cell(row, column), codes) for column in numeric)
        return len(row) == width and n_words > 1 and not _has_number(row)

    while start > max(place - _MAX_SUBHEADERS, 0) and is_names(table[start - 1]):
        start -= 1
    while stop < min(place + 1 + _MAX_SUBHEADERS, len(table)) and is_names(table[stop]):
        stop += 1
    stack = [[cell.strip() for cell in row] for row in table[start:stop]]
    if len(stack) < 2:
        return None
    # A merged cell has its text in its first column only.
    spread = [list(accumulate(row, _or_left)) for row in stack[:-1]]
    for layers in (stack, [*spread, stack[-1]]):
        names = [" ".join(filter(None, parts)) for parts in zip(*layers, strict=True)]
        if not _has_repeats(names):
            break
    else:
        return None
    for key in sorted(keys - set(map(name_key, names))):  # a wanted name from one of the rows
        found = {i: cell for row in stack for i, cell in enumerate(row) if name_key(cell) == key}
        if len(found) == 1:
            names[min(found)] = found[min(found)]
    return start, len(stack), names


def _or_left(left: str, cell: str) -> str:
    return cell or left


def _has_repeats(cells: list[str]) -> bool:
    names = [cell.strip() for cell in cells if cell.strip()]
    return len(set(names)) < len(names)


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
    """Whether each row starts with a name that has no cell in the header, as R writes it."""
    longer = [row for row in below if len(row) == len(header) + 1]
    return (
        len(longer) > 0.9 * len(below)
        and any(row[-1].strip() for row in longer)
        and len({row[0] for row in longer}) == len(longer)
    )


def _n_found(cells: list[str], keys: set[str]) -> int:
    return len(keys.intersection(map(name_key, filter(None, cells))))


def _looks_numeric(cell: str) -> bool:
    return len(cell) < 50 and bool(_NUMERIC.fullmatch(cell))


def is_word(cell: str, codes: Collection[str] = ()) -> bool:
    """Return whether the cell is neither a number, a date nor a way to write "missing"."""
    key = name_key(cell)
    return not _looks_numeric(cell) and not _NO_VALUE.fullmatch(key) and key not in codes


def _numeric_columns(rows: list[list[str]], width: int) -> frozenset[int]:
    """Return the columns that hold more numbers and dates than words in the first rows."""
    balance = [0] * width
    for row in rows[:_N_SAMPLE_ROWS]:
        for place, cell in enumerate(row[:width]):
            if _looks_numeric(cell):
                balance[place] += 1
            elif cell and is_word(cell):
                balance[place] -= 1
    return frozenset(place for place in range(width) if balance[place] > 0)


def _count_subheaders(rows: list[list[str]], width: int, codes: Collection[str]) -> int:
    """Count the rows of units or descriptions at the start of the rows under a header."""
    for place, row in enumerate(rows[:_MAX_SUBHEADERS]):
        if _has_number(row[:width]) and _n_units(map(name_key, row)) < 2:
            return place  # the usual case, settled without a look at the rows below
        data = list(islice(filter(_has_number, rows[place + 1 :]), _N_SAMPLE_ROWS))
        if not data or not _describes_columns(row[:width], data, codes):
            return place
    return min(len(rows), _MAX_SUBHEADERS)


def _has_number(row: list[str]) -> bool:
    return any(map(_looks_numeric, row))


def _n_units(keys: Iterable[str]) -> int:
    return sum(bool(_UNIT.fullmatch(key)) for key in keys)


def _describes_columns(row: list[str], below: list[list[str]], codes: Collection[str]) -> bool:
    """Whether a row holds units, descriptions or a line of dashes for the data `below`."""
    filled = {cell.strip() for cell in row} - {""}
    if filled and all(map(_DASHES.fullmatch, filled)):
        return not any(cell.strip() in filled for other in below for cell in other)
    numeric = _numeric_columns(below, len(row))
    words = {place: name_key(cell) for place, cell in enumerate(row) if is_word(cell, codes)}
    unique = {place: word for place, word in words.items() if not _recurs(word, place, below)}
    over_numbers = {word for place, word in unique.items() if place in numeric}
    if _has_number(row):  # such as the unit 1 of a ratio
        return _n_units(over_numbers) > 1
    if _n_units(over_numbers) or _has_survey_label(row, below):
        return True
    # Unknown words: several, and either over the numbers alone or over every column.
    if len(over_numbers) < 2 or len(unique) < len(words):
        return False
    return words.keys() <= numeric or (len(words) == len(row) and len(over_numbers) > 2)


def _is_second_header(
    top: list[str], lower: list[str], below: list[list[str]], codes: Collection[str]
) -> bool:
    """Return whether `lower` names the columns that `top` leaves blank, as merged cells do."""
    named = [place for place, cell in enumerate(top) if cell.strip()]
    if len(named) < 2 or len(top) != len(lower):
        return False
    blank = {place for place in range(named[0], len(top)) if not top[place].strip()}
    continued = {place for place in blank if lower[place].strip()}
    single = [place for place in named if place + 1 not in continued]
    if not continued or any(_looks_numeric(lower[place]) for place in single):
        return False
    if _has_survey_label(lower, below):
        return True
    numeric = _numeric_columns(below, len(top))
    if any(is_word(lower[place], codes) for place in numeric):
        return True
    # Names that span both rows leave a hole in columns that are otherwise full, such as the id.
    return (
        len(below) > 1
        and not any(lower[place].strip() for place in single)
        and any(all(_cell(row, place).strip() for row in below) for place in single)
    )


def _join_header_rows(
    top: list[str], lower: list[str], keys: set[str], prefer_lower: bool
) -> list[str]:
    """Name each column from either row, or from both where the lower name repeats.

    A wanted name always wins, so that a model finds the names that it was trained with.

    >>> top, lower = ["id", "Q1", "", "Q2", ""], ["", "a", "other", "b", "other"]
    >>> _join_header_rows(top, lower, set(), prefer_lower=False)
    ['id', 'Q1', 'Q1: other', 'Q2', 'Q2: other']
    """
    counts = Counter(map(name_key, lower))
    names, group = [], ""
    for upper, own in zip(top, lower, strict=True):
        group = upper.strip() or group
        if counts[name_key(own)] > 1 and own.strip() and group:
            own = f"{group}: {own.strip()}"
        is_upper_needed = name_key(upper) in keys and name_key(upper) not in counts
        if not upper.strip():
            names.append(own)
        elif not own.strip():
            names.append(upper)
        elif name_key(own) in keys or (prefer_lower and not is_upper_needed):
            names.append(own)
        else:
            names.append(upper)
    return names


def _has_survey_label(row: list[str], below: list[list[str]]) -> bool:
    return any(
        _SURVEY_LABEL.fullmatch(key) and not _recurs(key, place, below)
        for place, key in enumerate(map(name_key, row))
    )


def _recurs(key: str, place: int, rows: list[list[str]]) -> bool:
    return any(name_key(_cell(row, place)) == key for row in rows[:_N_SAMPLE_ROWS])


def _cell(row: list[str], place: int) -> str:
    return row[place] if place < len(row) else ""
