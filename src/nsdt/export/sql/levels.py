"""SQL that matches a cell to a level. It is written from the column's own `LevelMatcher`.

The first step of the query gives a cell's text and its key, and the second looks both up.
"""

import math
import re
import string as ascii_strings
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from nsdt.export.sql.dialects import Dialect
from nsdt.export.sql.text import NEXT_LINE, WHITE_SPACE, case, one_of
from nsdt.table.cells import cell_text, tidy
from nsdt.table.columns import CategoricalColumn
from nsdt.table.levels import level_key

# Between words, only the common spaces count: SQLite's parser limits the depth of nested calls.
_SPACES = "\t\n\r\u00a0\u2009\u202f\u3000"
_INVISIBLE = "\u200b\ufeff"
_MARKER = "\uffff"  # Unicode promises that this is never a character
_NUMBER_KEY = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_ASCII_LOWER = str.maketrans(ascii_strings.ascii_uppercase, ascii_strings.ascii_lowercase)


def cell_as_text(sql: Dialect, column: CategoricalColumn, cell: str) -> str:
    """A float is compared as a number, because each database prints floats in its own way."""
    text = sql.as_text.format(cell)
    # In DuckDB, a NULL has the type of its column.
    branches = [(f"{cell} IS NULL OR " + one_of(text, sql.nan_texts), "NULL")]
    for value in dict.fromkeys(_floats_among([*column.levels, *column.matcher.by_key])):
        level = column.matcher.match(cell_text(value))
        if level is None or level in column.levels:
            word = str(value).replace("inf", sql.infinity_text)  # infinity has no literal
            is_value = f"lower({text}) = '{word}'"
            if math.isfinite(value):
                is_value = f"{sql.float_as_double.format(cell)} = {sql.number(value)}"
            branches.append((is_value, _level(sql, level)))
    no_level = "?" * (1 + max(map(len, column.levels), default=0))
    as_float = case(branches, sql.string("(other)" if "(other)" not in column.levels else no_level))
    return case([(sql.type_is(cell, "float"), as_float)], text, NEXT_LINE)


def cell_as_key(sql: Dialect, column: CategoricalColumn, cell: str) -> str:
    """The text in lower case and with single spaces, as `name_key` gives it; NULL for a float."""
    key = text = sql.as_text.format(cell)
    for character in _SPACES + _INVISIBLE:
        replacement = " " if character in _SPACES else ""
        key = f"replace({key}, {sql.string(character)}, {sql.string(replacement)})"
    # Mark each space, delete the marks that a space follows, and then the other marks.
    for old, new in ((" ", f" {_MARKER}"), (f"{_MARKER} ", ""), (_MARKER, "")):
        key = f"replace({key},{NEXT_LINE}  {sql.string(old)}, {sql.string(new)})"
    needs_none = [sql.type_is(cell, "float")]
    if sql.skips_keys_of_levels and column.levels:
        needs_none.append(one_of(text, map(sql.string, column.levels)))
    key = f"lower({sql.trim('', key, WHITE_SPACE)})"
    return case([(test, "NULL") for test in needs_none], key, NEXT_LINE)


def read_level(sql: Dialect, column: CategoricalColumn, text: str, key: str) -> str:
    """Return SQL for the level, NULL if the cell is missing, or else text that is no level."""
    matcher = column.matcher
    levels = [sql.string(level) for level, meant in matcher.exact.items() if meant is not None]
    coded = [sql.string(level) for level, meant in matcher.exact.items() if meant is None]
    branches = []
    # Trimming settles nothing that the key would not, unless two levels have one key.
    has_shared_key = len(set(map(level_key, column.levels))) < len(column.levels)
    for spelling in [text, f"trim({text})"] if has_shared_key else [text]:
        if levels:
            branches.append((one_of(spelling, levels), spelling))
        if coded:
            branches.append((one_of(spelling, coded), "NULL"))

    spellings: dict[str | None, list[str]] = defaultdict(list)
    numbers = []
    for known, level in matcher.by_key.items():
        if not _NUMBER_KEY.fullmatch(known):
            spellings[level] += lowered_spellings(known, level)
            continue
        sign, digits = "-" if known.startswith("-") else "", known.lstrip("-0")
        for spelled in [sign + digits] if digits else ["", "-"]:
            numbers.append(f"WHEN {sql.string(spelled)} THEN {_level(sql, level)}")
    if numbers:
        lookup = " ".join(["CASE", _without_zeros(sql, key), *numbers, f"ELSE {text} END"])
        branches.append((_is_plain_number(sql, key), lookup))
    branches += [
        (one_of(key, map(sql.string, keys)), _level(sql, v)) for v, keys in spellings.items()
    ]
    return case(branches, text, NEXT_LINE)


def _level(sql: Dialect, level: str | None) -> str:
    return "NULL" if level is None else sql.string(level)


def _floats_among(texts: list[str]) -> Iterator[float]:
    for text in texts:
        with suppress(ValueError):
            if not math.isnan(value := float(text)):
                yield value


def lowered_spellings(key: str, level: str | None) -> list[str]:
    """SQLite lowers ASCII letters only, so list what the usual spellings of other text become."""
    text = tidy(level or key)
    if key.isascii() and text.isascii():
        return [key]
    cased = [key, text, text.lower(), text.upper(), text.title(), text.capitalize()]
    forms = [unicodedata.normalize(form, one) for one in cased for form in ("NFC", "NFD")]
    same = [form for form in forms if level_key(form) == key]
    return list(
        dict.fromkeys([key, *(f.translate(_ASCII_LOWER) for f in same), *map(str.lower, same)])
    )


def _is_plain_number(sql: Dialect, key: str) -> str:
    """Whether `level_key` would take the text for a number: 007, -1.50 or 2,5, but not 1,234."""
    digits = sql.trim("l", key, "+-")
    ends = f"{sql.glob(digits, '[0-9]*')} AND {sql.glob(key, '*[0-9]')}"
    tests = [
        f"length({key}) - length({digits}) < 2 AND {ends}",
        f"{sql.trim('', digits, '0123456789')} IN ('', '.', ',')",
        f"NOT ({sql.glob(digits, '[1-9]*,[0-9][0-9][0-9]')} AND length({digits}) < 8)",
    ]
    return f"{NEXT_LINE}  AND ".join(tests)


def _without_zeros(sql: Dialect, key: str) -> str:
    """A plain number without its leading and trailing zeros: -00,50 becomes -.5."""
    fraction = sql.trim("r", sql.trim("r", f"replace({key}, ',', '.')", "0"), ".")
    trimmed = case([(sql.glob(key, "*[.,]*"), fraction)], key)
    sign = case([(f"{key} LIKE '-%'", "'-'")], "''")
    return f"{sign}{NEXT_LINE}  || {sql.trim('l', trimmed, '+-0')}{NEXT_LINE} "
