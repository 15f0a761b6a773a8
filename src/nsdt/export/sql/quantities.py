"""SQL that reads a number or a date as its column does, whichever type the database gave it.

SQLite and DuckDB share no checked cast and no date function, so each cell goes through its text.
Text that Python reads and this SQL does not, such as $12 or 31/12/2024, stops the query.
"""

import math
import sys
from collections.abc import Callable

from nsdt.export.sql.levels import lowered_spellings
from nsdt.export.sql.text import NEXT_LINE, case, number, one_of, string, type_is
from nsdt.tabular.cell_format import MISSING_WORDS
from nsdt.tabular.cell_values import as_float32, code_values
from nsdt.tabular.columns import NumericColumn
from nsdt.tabular.levels import level_key

Branches = list[tuple[str, str]]

_LARGEST = sys.float_info.max  # stands for infinity, which has no literal in both databases
_NUMBER_WORDS = {
    math.inf: ("inf", "+inf", "infinity", "+infinity"),
    -math.inf: ("-inf", "-infinity"),
    1.0: ("true",),
    0.0: ("false",),
}
_DIGITS = "'0123456789'"
_PADDING = " \t\r\n\u00a0"
# The query takes the other words for missing as ASCII text without a digit.
_LISTED_WORDS = sorted(word for word in MISSING_WORDS if not word.isascii() or "0" in word)


def read_quantity(column: NumericColumn, cell: str) -> str:
    """Return SQL for a number or for seconds since 1970, which is NULL if the value is missing."""
    text = f"trim(CAST({cell} AS TEXT))"
    codes = column.cell_format.missing_codes
    coded = [value for code in codes for value in code_values(code, column.is_date)]
    missing_words = list(_LISTED_WORDS)
    for code in codes:
        if column.is_date or not code_values(code, False):
            missing_words += [code.lower(), *lowered_spellings(level_key(code), code)]

    def unless_coded(value: str) -> str:
        finite = [number(code) for code in coded if math.isfinite(code)]
        return case([(one_of(value, finite), "NULL")], value) if finite else value

    # SQLite would read '1,5' as 1. A SELECT cannot raise an error, but a bad JSON path does.
    wanted = "dates as YYYY-MM-DD" if column.is_date else "plain numbers"
    complaint = string(f"$! {column.name} must hold {wanted}, not ")
    error = f"CAST(json_extract('[]', {complaint} || {text}) AS DOUBLE)"

    word = f"lower(trim(CAST({cell} AS TEXT), {string(_PADDING)}))"
    branches = [(one_of(word, map(string, dict.fromkeys(missing_words))), "NULL")]
    if not column.is_date:
        for value, spellings in _NUMBER_WORDS.items():
            meant = "NULL" if value in coded else number(max(min(value, _LARGEST), -_LARGEST))
            branches.append((one_of(word, map(string, spellings)), meant))
        rounded = [as_float32(code) for code in coded if as_float32(code) not in coded]
        if listed := [number(code) for code in rounded if math.isfinite(code)]:
            is_code = one_of(f"CAST({cell} AS DOUBLE)", listed)  # 99999999 is stored as 1e8
            branches.append((case([(type_is(cell, ["floa"]), is_code)], "FALSE"), "NULL"))
    # Text without a digit is missing, unless it could be in the digits of another script.
    is_ascii = f"unicode(ltrim({text}, '+-.(') || ' ') < 128"
    branches.append((f"{cell} IS NULL OR (NOT {text} GLOB '*[0-9]*' AND {is_ascii})", "NULL"))
    if column.is_date:
        branches += _date_branches(text, unless_coded, error)
    else:
        branches += _number_branches(column, cell, text, unless_coded, error)
    return case(branches, error, NEXT_LINE)


def _number_branches(
    column: NumericColumn, cell: str, text: str, unless_coded: Callable[[str], str], error: str
) -> Branches:
    def is_plain(digits: str) -> str:
        is_whole = f"rtrim({digits}, {_DIGITS}) IN ('', '-')"  # long ones equal no double
        return f"{is_whole}{NEXT_LINE}  OR CAST({digits} AS DOUBLE) = {digits}"

    branches = [(f"{text} GLOB '*[_(]*'", error)]  # DuckDB alone reads 1_000 and nan(1)
    if column.cell_format.decimal == ",":
        is_text = type_is(cell, ("text", "varc", "enum"))
        digits = f"replace(replace({text}, '.', ''), ',', '.')"
        branches += [
            (f"{is_text} AND NOT ({_has_points_in_groups(text)})", error),
            (is_text, case([(is_plain(digits), unless_coded(f"CAST({digits} AS DOUBLE)"))], error)),
        ]
    return [*branches, (is_plain(text), unless_coded(f"CAST({cell} AS DOUBLE)"))]


def _has_points_in_groups(text: str) -> str:
    """Whether any points in a number with a decimal comma stand as in 1.234.567,8."""
    unsigned = f"ltrim({text}, '+-')"
    after_head = f"ltrim({unsigned}, {_DIGITS})"
    groups = [f"{after_head} || ',' GLOB '{'.[0-9][0-9][0-9]' * n},*'" for n in (1, 2, 3, 4)]
    tests = [
        f"{unsigned} GLOB '[1-9]*' AND instr({unsigned}, '.') <= 4 AND NOT {text} GLOB '*,*.*'",
        f"({f'{NEXT_LINE}    OR '.join(groups)})",
    ]
    return f"instr({text}, '.') = 0{NEXT_LINE}  OR " + f"{NEXT_LINE}  AND ".join(tests)


def _date_branches(text: str, unless_coded: Callable[[str], str], error: str) -> Branches:
    """Read text such as 2024-03-01 09:30:00+01:00. A day that does not exist is missing."""
    zone = f"ltrim(substr({text}, 12), '0123456789:.')"
    clock = f"substr({text}, 12, length(substr({text}, 12)) - length({zone}))"
    offset = zone
    for ignored in ("':'", "' '", "'GMT'", "'UTC'", "'Z'"):
        offset = f"replace({offset}, {ignored}, '')"
    minutes = "[0-2][0-9]:[0-5][0-9]"
    is_time = [
        f"substr({text}, 11, 1) IN (' ', 'T') AND substr({text}, 12, 2) < '24'",
        f"({clock} GLOB '{minutes}' OR {clock} || '.' GLOB '{minutes}:[0-5][0-9].*')",
        f"substr({offset} || '+0000', 1, 3) GLOB '?[01][0-9]' AND length({offset}) IN (0, 3, 5)",
        f"rtrim({offset}, {_DIGITS}) IN ('', '+', '-') AND substr({offset}, 4, 1) < '6'",
    ]
    is_well_formed = (
        f"{text} GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*'{NEXT_LINE}  AND "
        f"(length({text}) = 10 OR {f'{NEXT_LINE}    AND '.join(is_time)})"
    )
    return [
        (f"NOT ({is_well_formed})", error),
        (f"NOT ({_is_real_day(text)})", "NULL"),
        ("TRUE", unless_coded(_seconds(text, clock, offset))),
    ]


def _is_real_day(text: str) -> str:
    year, month = f"CAST(substr({text}, 1, 4) AS INTEGER)", f"substr({text}, 6, 2)"
    is_leap = f"{year} % 4 = 0{NEXT_LINE}    AND ({year} % 100 > 0 OR {year} % 400 = 0)"
    last_day = case(
        [
            (f"{month} IN ('04', '06', '09', '11')", "'30'"),
            (f"{month} <> '02'", "'31'"),
            (is_leap, "'29'"),
        ],
        "'28'",
    )
    return (
        f"{year} > 0 AND {month} BETWEEN '01' AND '12'{NEXT_LINE}  "
        f"AND substr({text}, 9, 2) BETWEEN '01' AND {last_day}"
    )


def _seconds(text: str, clock: str, offset: str) -> str:
    """Seconds since 1970 in UTC, to the microsecond."""

    def part(source: str, start: int, length: int) -> str:
        return f"CAST('0' || substr({source}, {start}, {length}) AS DOUBLE)"

    # A year that starts in March has its leap day last, and 153 days in every five months.
    month, day = part(text, 6, 2), part(text, 9, 2)
    year = f"floor({part(text, 1, 4)} + ({month} - 3) / 12)"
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
    return f"{NEXT_LINE}  ".join(lines)
