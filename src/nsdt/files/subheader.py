"""Tell rows that describe the columns (units, a second row of names) from rows of data.

Skipping a real row is worse than scoring a row of units, so each test asks for something that a
real row with missing cells would not have. `codes` are the user's own codes for missing values.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import islice

from nsdt.table.cells import name_key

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


def looks_numeric(cell: str) -> bool:
    return len(cell) < 50 and bool(_NUMERIC.fullmatch(cell))


def is_word(cell: str, codes: Collection[str] = ()) -> bool:
    """Return whether the cell is neither a number, a date nor a way to write "missing"."""
    key = name_key(cell)
    return not looks_numeric(cell) and not _NO_VALUE.fullmatch(key) and key not in codes


def numeric_columns(rows: list[list[str]], width: int) -> frozenset[int]:
    """Return the columns that hold more numbers and dates than words in the first rows."""
    balance = [0] * width
    for row in rows[:_N_SAMPLE_ROWS]:
        for place, cell in enumerate(row[:width]):
            if looks_numeric(cell):
                balance[place] += 1
            elif cell and is_word(cell):
                balance[place] -= 1
    return frozenset(place for place in range(width) if balance[place] > 0)


def count_subheaders(rows: list[list[str]], width: int, codes: Collection[str]) -> int:
    """Count the rows of units or descriptions at the start of the rows under a header."""
    for place, row in enumerate(rows[:_MAX_SUBHEADERS]):
        if has_number(row[:width]) and _n_units(map(name_key, row)) < 2:
            return place  # the usual case, settled without a look at the rows below
        data = list(islice(filter(has_number, rows[place + 1 :]), _N_SAMPLE_ROWS))
        if not data or not _describes_columns(row[:width], data, codes):
            return place
    return min(len(rows), _MAX_SUBHEADERS)


def has_number(row: list[str]) -> bool:
    return any(map(looks_numeric, row))


def _n_units(keys: Iterable[str]) -> int:
    return sum(bool(_UNIT.fullmatch(key)) for key in keys)


def _describes_columns(row: list[str], below: list[list[str]], codes: Collection[str]) -> bool:
    filled = {cell.strip() for cell in row} - {""}
    if filled and all(map(_DASHES.fullmatch, filled)):
        return not any(cell.strip() in filled for other in below for cell in other)
    numeric = numeric_columns(below, len(row))
    words = {place: name_key(cell) for place, cell in enumerate(row) if is_word(cell, codes)}
    unique = {place: word for place, word in words.items() if not _recurs(word, place, below)}
    over_numbers = {word for place, word in unique.items() if place in numeric}
    if has_number(row):  # such as the unit 1 of a ratio
        return _n_units(over_numbers) > 1
    if _n_units(over_numbers) or _has_survey_label(row, below):
        return True
    # Unknown words: several, and either over the numbers alone or over every column.
    if len(over_numbers) < 2 or len(unique) < len(words):
        return False
    return words.keys() <= numeric or (len(words) == len(row) and len(over_numbers) > 2)


def is_second_header(
    top: list[str], lower: list[str], below: list[list[str]], codes: Collection[str]
) -> bool:
    """Return whether `lower` names the columns that `top` leaves blank, as merged cells do."""
    named = [place for place, cell in enumerate(top) if cell.strip()]
    if len(named) < 2 or len(top) != len(lower):
        return False
    blank = {place for place in range(named[0], len(top)) if not top[place].strip()}
    continued = {place for place in blank if lower[place].strip()}
    single = [place for place in named if place + 1 not in continued]
    if not continued or any(looks_numeric(lower[place]) for place in single):
        return False
    if _has_survey_label(lower, below):
        return True
    numeric = numeric_columns(below, len(top))
    if any(is_word(lower[place], codes) for place in numeric):
        return True
    # Names that span both rows leave a hole in columns that are otherwise full, such as the id.
    return (
        len(below) > 1
        and not any(lower[place].strip() for place in single)
        and any(all(_cell(row, place).strip() for row in below) for place in single)
    )


def join_header_rows(
    top: list[str], lower: list[str], keys: set[str], prefer_lower: bool
) -> list[str]:
    """Name each column from either row, or from both where the lower name repeats.

    A wanted name always wins, so that a model finds the names that it was trained with.

    >>> join_header_rows(["id", "Q1", "", "Q2", ""], ["", "a", "other", "b", "other"], set(), False)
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
