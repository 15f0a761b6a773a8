"""SQL that reads a table's cell as the model does, whichever type the database gave its column.

SQLite and DuckDB share no checked cast and no date function, so each cell goes through its text.
"""

import sys
from collections import Counter
from collections.abc import Sequence

from nsdt.export.sql.text import case, identifier, number, one_of, string
from nsdt.io.cells import MISSING, level_key
from nsdt.io.options import ReadOptions
from nsdt.rules.missing_codes import coded_values, codes_of, numbers_among
from nsdt.tabular.columns import CategoricalColumn, Column, NumericColumn, level_name

_BREAK = "\n      "
_LARGEST = sys.float_info.max  # stands for infinity, which has no common literal
_NUMBER_WORDS = {
    _LARGEST: ("inf", "+inf", "infinity"),
    -_LARGEST: ("-inf", "-infinity"),
    1.0: ("true",),
    0.0: ("false",),
}
_BOOLEAN_SPELLINGS = {"True": ["true", "1"], "False": ["false", "0"]}  # in DuckDB, in SQLite
_FLOAT_TYPES = ("real", "doub", "floa", "deci")


def read_cell(column: Column, reading: ReadOptions | None) -> str:
    """Return a number, seconds since 1970 or a level's name; NULL if the value is missing.

    `reading` is how the training file was read, or None if the model was fitted on a frame.
    """
    cell = f"t.{identifier(column.name)}"
    codes = codes_of(column, reading)
    if column.type == "numeric":
        return _quantity(column, cell, codes)
    return _level(column, cell, codes, from_file=reading is not None)


def _quantity(column: NumericColumn, cell: str, codes: Sequence[str]) -> str:
    text = f"trim(CAST({cell} AS TEXT))"
    branches = [(one_of(f"lower({text})", map(string, codes)), "NULL")] if codes else []
    if column.is_date:
        is_readable = f"{text} GLOB '[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]*'"
        value, wanted = _seconds(text), "dates as YYYY-MM-DD"
    else:
        is_whole = f"rtrim({text}, '0123456789') IN ('', '-')"  # long ones equal no double
        is_readable = f"{is_whole}{_BREAK}  OR CAST({text} AS DOUBLE) = {text}"
        value, wanted = f"CAST({cell} AS DOUBLE)", "numbers"
        for meant, words in _NUMBER_WORDS.items():
            branches.append((one_of(f"lower({text})", map(string, words)), number(meant)))
    if coded := coded_values(column, codes):
        value = case([(one_of(value, map(number, coded)), "NULL")], value)
    branches += [(f"{cell} IS NULL OR NOT {text} GLOB '*[0-9]*'", "NULL"), (is_readable, value)]
    # SQLite would read '1,5' as 1. A SELECT cannot raise an error, but a bad JSON path does.
    complaint = string(f"$! {column.name} must hold {wanted}, not ")
    return case(branches, f"CAST(json_extract('[]', {complaint} || {text}) AS DOUBLE)", _BREAK)


def _seconds(text: str) -> str:
    """Seconds since 1970 in UTC, to the microsecond, of text such as 2024-03-01 09:30:00+01:00."""

    def part(source: str, start: int, length: int) -> str:
        return f"CAST('0' || substr({source}, {start}, {length}) AS DOUBLE)"

    # A year that starts in March has its leap day last, and 153 days in every five months.
    month, day = part(text, 6, 2), part(text, 9, 2)
    year = f"floor({part(text, 1, 4)} + ({month} - 3) / 12)"
    zone = f"ltrim(substr({text}, 12), '0123456789:.')"
    clock = f"substr({text}, 12, length(substr({text}, 12)) - length({zone}))"
    offset = f"replace(replace({zone}, ':', ''), ' ', '')"
    sign = case([(f"{offset} LIKE '-%'", "-1")], "1")
    lines = [
        f"(6e7 * (1440 * (floor(365.25e0 * {year})",
        f"- floor({year} / 100)",
        f"+ floor({year} / 400)",
        f"+ floor((153 * (({month} + 9) % 12) + 2) / 5e0) + {day} - 719469)",
        f"+ 60 * {part(clock, 1, 2)}",
        f"+ {part(clock, 4, 2)}",
        f"- {sign} * (60 * {part(offset, 2, 2)} + {part(offset, 4, 2)}))",
        f"+ round(1e6 * {part(clock, 7, 9)})) / 1e6",
    ]
    return f"{_BREAK}  ".join(lines)


def _level(column: CategoricalColumn, cell: str, codes: Sequence[str], *, from_file: bool) -> str:
    """A file's reader forgives padding and letter case, and knows the spellings of missing."""
    text = f"trim(CAST({cell} AS TEXT))" if from_file else f"CAST({cell} AS TEXT)"
    key, double = f"lower({text})" if from_file else text, f"CAST({cell} AS DOUBLE)"
    n_alike = Counter(map(level_key, column.levels))

    floats = [(one_of(text, ("'nan'", "'-nan'")), "NULL")]
    floats += [(f"{double} = {number(code)}", "NULL") for code in numbers_among(codes)]
    others = []
    for level in column.levels:
        spellings = list(_BOOLEAN_SPELLINGS.get(level, []))
        if level in ("inf", "-inf"):
            floats.append((f"lower({text}) = {string(level)}", string(level)))
        is_forgiven = from_file and n_alike[level_key(level)] == 1
        plain = level_key(level) if is_forgiven else level  # a database may hold 007 as 7
        for value in numbers_among([plain]):
            if level_name(value) == plain:  # the databases print a float each in its own way
                floats.append((f"{double} = {number(value)}", string(level)))
                spellings.append(repr(value))
        if is_forgiven:
            spellings += [level.lower(), plain]
        if spellings:
            others.append((one_of(key, map(string, dict.fromkeys(spellings))), string(level)))

    is_float = one_of(f"substr(lower(typeof({cell})), 1, 4)", map(string, _FLOAT_TYPES))
    branches = [(is_float, case(floats, text))]
    if codes:
        coded = dict.fromkeys([*codes, *map(repr, numbers_among(codes))])
        branches.append((one_of(key, map(string, coded)), "NULL"))
    if others or (from_file and column.levels):
        branches += [(one_of(text, map(string, column.levels)), text), *others]
    if from_file:
        branches.append((one_of(key, map(string, sorted(MISSING))), "NULL"))
    return case(branches, text, _BREAK)
