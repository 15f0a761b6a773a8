"""SQL that reads a number or a date as its column does, whichever type the database gave it.

The query is written without knowing the types, so a cell goes through its text, unless the
dialect has a shorter way for its type.
Text that Python reads and this SQL does not, such as $12 or 31/12/2024, stops the query.
"""

import math
import sys
from collections.abc import Callable

from nsdt.export.sql.dialects import Dialect
from nsdt.export.sql.levels import lowered_spellings
from nsdt.export.sql.text import NEXT_LINE, WHITE_SPACE, case, one_of
from nsdt.table.cells import MISSING_WORDS, as_float32
from nsdt.table.columns import NumericColumn
from nsdt.table.levels import level_key
from nsdt.table.quantities import code_values

Branches = list[tuple[str, str]]

_LARGEST = sys.float_info.max  # stands for infinity, which has no literal
_NUMBER_WORDS = {
    math.inf: ("inf", "+inf", "infinity", "+infinity"),
    -math.inf: ("-inf", "-infinity"),
    1.0: ("true",),
    0.0: ("false",),
}
_DIGITS = "0123456789"
_PADDING = " \t\r\n\u00a0"
# The query takes the other words for missing as ASCII text without a digit.
_LISTED_WORDS = sorted(word for word in MISSING_WORDS if not word.isascii() or "0" in word)


def read_quantity(sql: Dialect, column: NumericColumn, cell: str) -> str:
    """Return SQL for a number or for seconds since 1970, which is NULL if the value is missing."""
    untrimmed = (sql.as_iso_text if column.is_date else sql.as_text).format(cell)
    text, as_double = f"trim({untrimmed})", sql.number_as_double.format(cell)
    codes = column.cell_format.missing_codes
    coded = [value for code in codes for value in code_values(code, column.is_date)]
    missing_words = list(_LISTED_WORDS)
    for code in codes:
        if column.is_date or not code_values(code, False):
            missing_words += [code.lower(), *lowered_spellings(level_key(code), code)]

    def unless_coded(value: str) -> str:
        finite = [sql.number(code) for code in coded if math.isfinite(code)]
        return case([(one_of(value, finite), "NULL")], value) if finite else value

    wanted = "dates as YYYY-MM-DD" if column.is_date else "plain numbers"
    complaint = sql.string(f"{sql.error_prefix}{column.name} must hold {wanted}, not ")
    error = sql.error.format(f"{complaint} || {text}")

    word = f"lower({sql.trim('', untrimmed, _PADDING)})"
    branches = [(one_of(word, map(sql.string, dict.fromkeys(missing_words))), "NULL")]
    if column.is_date:
        if "instant" in sql.types:
            seconds = unless_coded(sql.instant_as_seconds.format(cell))
            branches.insert(0, (sql.type_is(cell, "instant"), seconds))
    else:
        if "number" in sql.types and all(map(math.isfinite, coded)):
            value = unless_coded(f"nanvl({as_double}, NULL)")
            branches.insert(0, (sql.type_is(cell, "number"), value))
        for number, spellings in _NUMBER_WORDS.items():
            meant = "NULL" if number in coded else sql.number(max(min(number, _LARGEST), -_LARGEST))
            branches.append((one_of(word, map(sql.string, spellings)), meant))
        rounded = [as_float32(code) for code in coded if as_float32(code) not in coded]
        if listed := [sql.number(code) for code in rounded if math.isfinite(code)]:
            is_code = one_of(as_double, listed)  # 99999999 is stored as 1e8
            place = 0 if "number" in sql.types else len(branches)
            is_float32 = sql.type_is(cell, "float32")
            branches.insert(place, (case([(is_float32, is_code)], "FALSE"), "NULL"))
    # Text without a digit is missing, unless it could be in the digits of another script.
    first = sql.first_code_point.format(sql.trim("l", text, "+-.(") + " || ' '")
    is_word = f"NOT {sql.glob(text, '*[0-9]*')} AND {first} < 128"
    branches.append((f"{cell} IS NULL OR ({is_word})", "NULL"))
    if column.is_date:
        branches += _date_branches(sql, text, unless_coded, error)
    else:
        branches += _number_branches(sql, column, cell, text, unless_coded, error)
    return case(branches, error, NEXT_LINE)


def _number_branches(
    sql: Dialect,
    column: NumericColumn,
    cell: str,
    text: str,
    unless_coded: Callable[[str], str],
    error: str,
) -> Branches:
    branches = [(sql.glob(text, "*[_(]*"), error)]  # DuckDB alone reads 1_000 and nan(1)
    if column.cell_format.decimal == ",":
        is_text = sql.type_is(cell, "text")
        digits = f"replace(replace({text}, '.', ''), ',', '.')"
        value = unless_coded(sql.text_as_double.format(digits))
        branches += [
            (f"{is_text} AND NOT ({_has_points_in_groups(sql, text)})", error),
            (is_text, case([(sql.is_number(digits), value)], error)),
        ]
    # Trimming every kind of space is slow, so a cell that starts and ends as a number skips it.
    untrimmed = sql.as_text.format(cell)
    is_padded = f"NOT ({sql.glob(untrimmed, '[+-9]*')} AND {sql.glob(untrimmed, '*[.-9]')})"
    bare = sql.trim("", untrimmed, WHITE_SPACE)
    value = unless_coded(sql.text_as_double.format(bare))
    is_blank = f"{bare} IN ('', '-')"  # SQLite would read either as 0
    return [
        *branches,
        (is_padded, case([(is_blank, "NULL"), (sql.is_number(bare), value)], error)),
        (sql.is_number(text), unless_coded(sql.number_as_double.format(cell))),
    ]


def _has_points_in_groups(sql: Dialect, text: str) -> str:
    """Whether any points in a number with a decimal comma stand as in 1.234.567,8."""
    unsigned = sql.trim("l", text, "+-")
    after_head = sql.trim("l", unsigned, _DIGITS) + " || ','"
    groups = [sql.glob(after_head, ".[0-9][0-9][0-9]" * n + ",*") for n in (1, 2, 3, 4)]
    has_head = f"{sql.glob(unsigned, '[1-9]*')} AND {sql.first_point.format(unsigned)} <= 4"
    tests = [
        f"{has_head} AND NOT {sql.glob(text, '*,*.*')}",
        f"({f'{NEXT_LINE}    OR '.join(groups)})",
    ]
    return f"{sql.first_point.format(text)} = 0{NEXT_LINE}  OR " + f"{NEXT_LINE}  AND ".join(tests)


def _date_branches(
    sql: Dialect, text: str, unless_coded: Callable[[str], str], error: str
) -> Branches:
    """Read text such as 2024-03-01 09:30:00+01:00. A day that does not exist is missing."""
    zone = sql.trim("l", f"substr({text}, 12)", f"{_DIGITS}:.")
    clock = f"substr({text}, 12, length(substr({text}, 12)) - length({zone}))"
    offset = zone
    for ignored in ("':'", "' '", "'GMT'", "'UTC'", "'Z'"):
        offset = f"replace({offset}, {ignored}, '')"
    minutes = "[0-2][0-9]:[0-5][0-9]"
    has_seconds = sql.glob(f"{clock} || '.'", f"{minutes}:[0-5][0-9].*")
    has_hours = sql.glob(f"substr({offset} || '+0000', 1, 3)", "?[01][0-9]")
    is_time = [
        f"substr({text}, 11, 1) IN (' ', 'T') AND substr({text}, 12, 2) < '24'",
        f"({sql.glob(clock, minutes)} OR {has_seconds})",
        f"{has_hours} AND length({offset}) IN (0, 3, 5)",
        f"{sql.trim('r', offset, _DIGITS)} IN ('', '+', '-') AND substr({offset}, 4, 1) < '6'",
    ]
    is_well_formed = (
        f"{sql.glob(text, '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*')}{NEXT_LINE}  AND "
        f"(length({text}) = 10 OR {f'{NEXT_LINE}    AND '.join(is_time)})"
    )
    return [
        (f"NOT ({is_well_formed})", error),
        (f"NOT ({_is_real_day(text)})", "NULL"),
        ("TRUE", unless_coded(_seconds(sql, text, clock, offset))),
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


def _seconds(sql: Dialect, text: str, clock: str, offset: str) -> str:
    """Seconds since 1970 in UTC, to the microsecond."""

    def part(source: str, start: int, length: int) -> str:
        return sql.text_as_double.format(f"'0' || substr({source}, {start}, {length})")

    # A year that starts in March has its leap day last, and 153 days in every five months.
    month, day = part(text, 6, 2), part(text, 9, 2)
    year = f"floor({part(text, 1, 4)} + ({month} - 3) / 12)"
    sign = case([(f"{offset} LIKE '-%'", "-1")], "1")
    lines = [
        f"(6e7 * (1440 * (floor(365.25e0 * {year})",
        f"- floor({year} / 100)",
        f"+ floor({year} / 400)",
        f"+ floor((153 * (({sql.as_integer.format(month)} + 9) % 12) + 2) / 5e0) + {day} - 719469)",
        f"+ 60 * {part(clock, 1, 2)}",
        f"+ {part(clock, 4, 2)}",
        f"- {sign} * (60 * {part(offset, 2, 2)} + {part(offset, 4, 2)}))",
        f"+ round(1e6 * {part(clock, 7, 9)})) / 1e6",
    ]
    return f"{NEXT_LINE}  ".join(lines)
