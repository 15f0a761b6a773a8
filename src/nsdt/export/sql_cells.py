"""SQL that reads a cell as its column does in Python, whatever type the database gave it.

The query is written without knowing the types, so it tests each cell's type and otherwise reads
its text. Text that Python cannot read counts as missing here too. Text that Python refuses, or
reads in a form that this SQL lacks, stops the query.
"""

import math
import re
import string
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product

from nsdt.export.dialects import DIGITS, NEXT_LINE, Branches, Dialect, case, one_of
from nsdt.table.cells import MISSING_WORDS, as_float32, cell_text, float_widths, tidy
from nsdt.table.columns import CategoricalColumn, Column, NumericColumn
from nsdt.table.levels import level_key
from nsdt.table.quantities import code_values

# All that Python's str.strip removes. The last is U+3000.
WHITE_SPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))
_AND = f"{NEXT_LINE}  AND "


@dataclass
class ColumnSteps:
    """The expressions that read one column, for successive steps of the query."""

    alias: str  # of the number, seconds or level that the last step gives; NULL if missing
    steps: list[dict[str, str]] = field(default_factory=list)
    is_unseen: str = ""

    def add(self, **expressions: str) -> list[str]:
        """Add a step, and return the names under which later steps find its results."""
        self.steps.append({f"{self.alias}_{name}": sql for name, sql in expressions.items()})
        return list(self.steps[-1])


def read_column(sql: Dialect, column: Column, cell: str, alias: str) -> ColumnSteps:
    steps = ColumnSteps(alias)
    if column.type == "numeric":
        result, steps.is_unseen = _read_quantity(sql, column, cell, steps)
    else:
        text, key = steps.add(
            text=_level_text(sql, column, cell), key=_level_key(sql, column, cell)
        )
        result, steps.is_unseen = _match_level(sql, column, text, key), f"{alias} IS NOT NULL"
        if column.levels:
            steps.is_unseen = one_of(f"{alias} NOT", map(sql.string, column.levels))
    steps.steps.append({alias: result})
    if column.missing_share == 0:
        other = f" OR {steps.is_unseen}" if column.type == "categorical" else ""
        steps.is_unseen = f"{alias} IS NULL{other}"
    return steps


# Numbers and dates

_LARGEST = sys.float_info.max  # stands for infinity, which has no literal
_NUMBER_WORDS = {
    _LARGEST: ("inf", "+inf", "infinity", "+infinity", "∞"),
    -_LARGEST: ("-inf", "-infinity", "-∞"),
    1.0: ("true",),
    0.0: ("false",),
}
_NUMBER_CHARACTERS = f"{DIGITS}.,+-()%eE '’€£¥₹₩₽₺−–\u00a0\u2009\u202f"
_OTHER_DIGITS = ((0x660, 0x1C59), (0xFF01, 0xFFE6))  # Arabic to Ol Chiki, and full-width forms
_DATE_WORDS = "jan feb mar apr may jun jul aug sep oct nov dec mon tue wed thu fri sat sun utc gmt"


def _read_quantity(
    sql: Dialect, column: NumericColumn, cell: str, steps: ColumnSteps
) -> tuple[str, str]:
    """Return SQL for the number or the seconds since 1970, and for whether it is unreadable."""
    texts = column.cell_format.missing_codes
    missing = [value for code in texts for value in code_values(code, column.is_date)]
    typed, text = _typed_or_text(sql, column, cell, [*missing, *column.special], steps)
    words = [*sorted(MISSING_WORDS), "+nan", "-nan", "nan(ind)", "-nan(ind)"]
    for code in texts:
        if column.is_date or not code_values(code, False):
            words += [code.lower(), *_lowered_spellings(level_key(code), code)]
    is_missing = one_of(f"lower({text})", map(sql.string, dict.fromkeys(words)))
    rewritten = (_as_iso if column.is_date else _without_unit)(sql, column, text)
    (plain,) = steps.add(plain=case([(is_missing, "NULL"), *rewritten], text, NEXT_LINE))
    written = text if rewritten else plain

    read = (_date_branches if column.is_date else _number_branches)(
        sql, column, plain, written, steps
    )
    first = sql.first_code_point.format(sql.trim("l", plain, f"{DIGITS}+-.,($") + " || ' '")
    has_other_digits = " OR ".join(f"{first} BETWEEN {a} AND {b}" for a, b in _OTHER_DIGITS)
    branches = [(f"{plain} IS NULL", typed), *read, (has_other_digits, _stop(sql, column, written))]
    value = case(branches, "NULL", NEXT_LINE)
    if not (missing or column.special or math.isfinite(column.plain_limit)):
        return value, f"{plain} IS NOT NULL AND {steps.alias} IS NULL"

    (value,) = steps.add(value=value)
    coded = [(_is_any(sql, value, missing), "NULL")] if missing else []
    for special in column.special:
        coded.append((_is_any(sql, value, list(float_widths(special))), sql.number(special)))
    if math.isfinite(column.plain_limit):
        is_large = f"abs({value}) > {sql.number(column.plain_limit)}"
        is_plain = (
            f"abs({value}) < {sql.number(_LARGEST)} AND coalesce({sql.find(text, '%')}, 0) = 0"
        )
        message = f"{column.name} must hold 12% as 12% or 0.12, not as 12; it has "
        coded.append((f"{is_large} AND {is_plain}", sql.stop(message, sql.as_text.format(value))))
    return case(coded, value, NEXT_LINE), f"{plain} IS NOT NULL AND {value} IS NULL"


def _typed_or_text(
    sql: Dialect, column: NumericColumn, cell: str, codes: list[float], steps: ColumnSteps
) -> list[str]:
    """Add the step that gives a cell's value if it has a fitting type, or else its text."""
    text = (sql.as_iso_text if column.is_date else sql.as_text).format(cell)
    text = sql.trim("", text, WHITE_SPACE)
    if column.is_date and "instant" not in sql.types:
        return ["NULL", *steps.add(text=text)]
    has_type = sql.type_is(cell, "instant" if column.is_date else "number")
    value = sql.instant_as_seconds.format(cell)
    if not column.is_date:
        value = sql.number_as_double.format(cell)
        rounded = [  # a float32 holds 99999999 as 1e8
            (f"{value} = {sql.number(as_float32(code))}", sql.number(code))
            for code in codes
            if as_float32(code) not in float_widths(code) and math.isfinite(as_float32(code))
        ]
        value = case([(sql.type_is(cell, "float32"), case(rounded, value))], value)
        value = sql.unless_nan.format(value)
    return steps.add(typed=case([(has_type, value)], "NULL"), text=case([(has_type, "NULL")], text))


def _is_any(sql: Dialect, value: str, codes: list[float]) -> str:
    finite = [sql.number(code) for code in codes if math.isfinite(code)]
    tests = [one_of(value, finite)] if finite else []
    tests += [f"{value} >= {sql.number(_LARGEST)}"] * (math.inf in codes)
    return " OR ".join(tests + [f"{value} <= {sql.number(-_LARGEST)}"] * (-math.inf in codes))


def _stop(sql: Dialect, column: NumericColumn, text: str) -> str:
    wanted = "dates as YYYY-MM-DD" if column.is_date else "plain numbers"
    return sql.stop(f"{column.name} must hold {wanted}, not ", text)


def _without_unit(sql: Dialect, column: NumericColumn, text: str) -> Branches:
    """Remove the currency or percent sign that training had. Brackets mean a negative number."""
    unit = column.cell_format.unit
    if not unit:
        return []
    forms = [("", f" {unit}"), ("", f"\u00a0{unit}"), ("", unit), ("(", f"{unit})")]
    if unit != "%":
        forms += [(f"{unit} ", ""), (unit, ""), (f"-{unit}", ""), (f"({unit}", ")")]
    branches = []
    for before, after in forms:
        has_form = [f"length({text}) > {len(before + after)}"]
        if before:
            has_form.append(f"substr({text}, 1, {len(before)}) = {sql.string(before)}")
        if after:
            end = f"substr({text}, length({text}) - {len(after) - 1})"
            has_form.append(f"{end} = {sql.string(after)}")
        sign = "'-' || " if before.startswith(("-", "(")) else ""
        inner = f"substr({text}, {len(before) + 1}, length({text}) - {len(before + after)})"
        branches.append((" AND ".join(has_form), sign + inner))
    return branches


def _number_branches(
    sql: Dialect, column: NumericColumn, plain: str, written: str, steps: ColumnSteps
) -> Branches:
    cell_format, digits = column.cell_format, plain
    if mark := cell_format.decimal:
        comma = "," if mark == "." else "."
        digits = f"replace({plain}, '{comma}', '')"
        digits = digits if mark == "." else f"replace({digits}, ',', '.')"
        digits = case([(_has_valid_thousands(sql, plain, comma, mark), digits)], "NULL", NEXT_LINE)
    if cell_format.unit == "%":
        digits += " || " + case([(f"{sql.find(written, '%')} > 0", "'e-2'")], "''")
    if digits != plain:
        (digits,) = steps.add(digits=digits)
    branches = [(sql.is_number(digits), sql.text_as_double.format(digits))]
    for number, spellings in _NUMBER_WORDS.items():
        is_word = one_of(f"lower({written})", map(sql.string, spellings))
        branches.append((is_word, sql.number(number)))

    # Other text with only the characters of a number may be one, in another unit or notation.
    rest = plain
    for currency in ("USD", "EUR", "GBP", "CHF"):
        rest = f"replace({rest}, '{currency}', '')"
    rest = sql.trim("", rest, _NUMBER_CHARACTERS + "KkMBbn" * cell_format.has_suffixes)
    no_number = (sql.glob(plain, p) for p in ("*[0-9]-[0-9]*", "*.?.*", "*.??.*"))
    tests = [
        f"{sql.glob(plain, '*[0-9]*')} AND NOT ({' OR '.join(no_number)})",
        f"({sql.find(plain, '$')} > 0 OR {rest} = '')",
    ]
    return [*branches, (_AND.join(tests), _stop(sql, column, written))]


def _has_valid_thousands(sql: Dialect, text: str, comma: str, mark: str) -> str:
    """Whether any separators of thousands stand as in 1,234,567.8."""
    unsigned = sql.trim("l", text, "+-")
    after_head = f"{sql.trim('l', unsigned, DIGITS)} || '{mark}'"
    groups = [sql.glob(after_head, f"{comma}[0-9][0-9][0-9]" * n + f"{mark}*") for n in range(1, 5)]
    tests = [
        f"{sql.glob(unsigned, '[1-9]*')} AND {sql.find(unsigned, comma)} <= 4",
        f"NOT {sql.glob(text, f'*{mark}*{comma}*')}",
        f"({f'{NEXT_LINE}    OR '.join(groups)})",
    ]
    return f"{sql.find(text, comma)} = 0{NEXT_LINE}  OR {_AND.join(tests)}"


def _as_iso(sql: Dialect, column: NumericColumn, text: str) -> Branches:
    """Rewrite 20241231, 2024/12/31 and, if training showed the order, 31/12/2024 and 31/12/24."""

    def part(start: int, length: int) -> str:
        return ("'0' || " if length == 1 else "") + f"substr({text}, {start}, {length})"

    def digits(*lengths: int, between: str = "[/.]") -> str:
        return between.join("[0-9]" * length for length in lengths)

    def iso(year: str, month: str, day: str, length: int) -> str:
        return f"{year} || '-' || {month} || '-' || {day} || substr({text}, {length + 1})"

    branches = [
        (sql.glob(text, f"[12]{digits(7)}"), iso(part(1, 4), part(5, 2), part(7, 2), 8)),
        (sql.glob(text, f"{digits(4, 2, 2)}*"), iso(part(1, 4), part(6, 2), part(9, 2), 10)),
    ]
    cell_format = column.cell_format
    for a, b in product((2, 1), repeat=2) if cell_format.day_first is not None else ():
        day, month = [part(1, a), part(a + 2, b)][:: 1 if cell_format.day_first else -1]
        century, first = divmod(cell_format.first_year, 100)
        short = part(a + b + 3, 2)
        hundreds = case([(f"{short} < '{first:02}'", f"'{century + 1:02}'")], f"'{century:02}'")
        has_long_year = sql.glob(f"replace({text}, '-', '/')", f"{digits(a, b, 4)}*")
        has_short_year = sql.glob(
            f"{text} || ' '", f"{digits(a, b, 2, between='[/.]' if a == b == 2 else '/')} *"
        )
        # A month past 12 shows the other order, which Python refuses.
        branches += [
            (
                f"{has_long_year} AND {month} <= '12'",
                iso(part(a + b + 3, 4), month, day, a + b + 6),
            ),
            (
                f"{has_short_year} AND {month} <= '12'",
                iso(f"{hundreds} || {short}", month, day, a + b + 4),
            ),
        ]
    return branches


def _date_branches(
    sql: Dialect, column: NumericColumn, text: str, written: str, steps: ColumnSteps
) -> Branches:
    """Read text such as 2024-03-01 09:30:00+01:00. A day that does not exist is unreadable."""
    zone = sql.trim("l", f"substr({text}, 12)", f"{DIGITS}:.")
    clock = f"substr({text}, 12, length(substr({text}, 12)) - length({zone}))"
    offset = f"replace(replace({sql.trim('l', zone, ' ZGMTUC')}, ':', ''), ' UTC', '')"
    clock, offset = steps.add(clock=clock, offset=offset)
    minutes = "[0-2][0-9]:[0-5][0-9]"
    has_seconds = sql.glob(f"{clock} || '.'", f"{minutes}:[0-5][0-9].*")
    has_hours = sql.glob(f"substr({offset} || '+0000', 1, 3)", "?[01][0-9]")
    is_time = [
        f"substr({text}, 11, 1) IN (' ', 'T') AND substr({text}, 12, 2) < '24'",
        f"({sql.glob(clock, minutes)} OR {has_seconds})",
        f"{clock} NOT LIKE '%.%.%' AND {clock} NOT LIKE '%.%:%' AND {clock} NOT LIKE '%.'",
        f"{has_hours} AND length({offset}) IN (0, 3, 5)",
        f"{sql.trim('r', offset, DIGITS)} IN ('', '+', '-') AND substr({offset}, 4, 1) < '6'",
    ]
    is_iso = (
        f"{sql.glob(text, '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*')}{_AND}"
        f"(length({text}) = 10 OR {f'{NEXT_LINE}    AND '.join(is_time)})"
    )
    seconds = case([(_is_real_day(text), _seconds(sql, text, clock, offset))], "NULL", NEXT_LINE)

    # Other text may be a date in another form or a serial number, unless it has another word.
    word = f"lower(substr({sql.trim('l', text, f'{DIGITS} -/.,:+')}, 1, 3))"
    is_date_word = one_of(word, map(sql.string, _DATE_WORDS.split()))
    may_be_a_date = [
        f"{sql.glob(text, '*[0-9]*')} AND length({text}) > 3 AND {text} NOT LIKE '-%'",
        f"{text} NOT IN ('00000000', '99999999')",
        f"({is_date_word} OR NOT {sql.glob(word, '[a-z]' * 3)})",
    ]
    return [(is_iso, seconds), (_AND.join(may_be_a_date), _stop(sql, column, written))]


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


# Levels. These follow the tables of the column's `LevelMatcher`.

# Between words, only the common spaces count: SQLite's parser limits the depth of nested calls.
_SPACES = "\t\n\r\u00a0\u2009\u202f\u3000"
_INVISIBLE = "\u200b\ufeff"
_MARKER = "\uffff"  # a noncharacter, which no text holds
_NUMBER_KEY = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def _level_text(sql: Dialect, column: CategoricalColumn, cell: str) -> str:
    """The cell as text. A float is matched by value, as databases print floats differently."""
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


def _level_key(sql: Dialect, column: CategoricalColumn, cell: str) -> str:
    """The text in lower case and with single spaces, as `name_key` gives it; NULL for a float."""
    key = text = sql.as_text.format(cell)
    replacements = [(character, "") for character in _INVISIBLE]
    if any(" " in known for known in column.matcher.by_key):
        replacements += [(character, " ") for character in _SPACES]
        # Mark each space, delete the marks that a space follows, and then the other marks.
        replacements += [(" ", f" {_MARKER}"), (f"{_MARKER} ", ""), (_MARKER, "")]
    for old, new in replacements:
        key = f"replace({key},{NEXT_LINE}  {sql.string(old)}, {sql.string(new)})"
    needs_none = [sql.type_is(cell, "float")]
    if sql.skips_keys_of_levels and column.levels:
        needs_none.append(one_of(text, map(sql.string, column.levels)))
    key = f"lower({sql.trim('', key, WHITE_SPACE)})"
    return case([(test, "NULL") for test in needs_none], key, NEXT_LINE)


def _match_level(sql: Dialect, column: CategoricalColumn, text: str, key: str) -> str:
    """Return SQL for the level, NULL if the cell is missing, or else text that is no level."""
    matcher = column.matcher
    levels = [sql.string(level) for level, meant in matcher.exact.items() if meant is not None]
    coded = [sql.string(level) for level, meant in matcher.exact.items() if meant is None]
    branches = []
    # The trimmed text matters only if two levels have one key.
    has_shared_key = len(set(map(level_key, column.levels))) < len(column.levels)
    for spelling in [text, sql.trim("", text, WHITE_SPACE)] if has_shared_key else [text]:
        if levels:
            branches.append((one_of(spelling, levels), spelling))
        if coded:
            branches.append((one_of(spelling, coded), "NULL"))

    spellings: dict[str | None, list[str]] = defaultdict(list)
    numbers = []
    for known, level in matcher.by_key.items():
        if not _NUMBER_KEY.fullmatch(known):
            spellings[level] += _lowered_spellings(known, level)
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


def _lowered_spellings(key: str, level: str | None) -> list[str]:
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
        f"{sql.trim('', digits, DIGITS)} IN ('', '.', ',')",
        f"NOT ({sql.glob(digits, '[1-9]*,[0-9][0-9][0-9]')} AND length({digits}) < 8)",
    ]
    return _AND.join(tests)


def _without_zeros(sql: Dialect, key: str) -> str:
    """A plain number without its leading and trailing zeros: -00,50 becomes -.5."""
    fraction = sql.trim("r", sql.trim("r", f"replace({key}, ',', '.')", "0"), ".")
    trimmed = case([(sql.glob(key, "*[.,]*"), fraction)], key)
    sign = case([(f"{key} LIKE '-%'", "'-'")], "''")
    return f"{sign}{NEXT_LINE}  || {sql.trim('l', trimmed, '+-0')}{NEXT_LINE} "
