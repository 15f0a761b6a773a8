"""The SQL dialects, and the expressions that all of them write alike.

The base dialect serves both SQLite and DuckDB.
"""

import json
import re
from collections.abc import Iterable, Sequence
from typing import ClassVar, Literal

from nsdt.errors import InputError

Side = Literal["", "l", "r"]
Kind = Literal["number", "float", "float32", "instant"]
Branches = list[tuple[str, str]]  # the tests and results of a CASE

DIGITS = "0123456789"
NEXT_LINE = "\n      "  # within the expression of one column
# Longer chains are bracketed: SQLite and DuckDB stop at 1,000 levels, and DuckDB slows before that.
_MAX_TERMS = 12


def one_of(subject: str, literals: Iterable[str]) -> str:
    return f"{subject} IN ({', '.join(literals)})"


def case(branches: Sequence[tuple[str, str]], otherwise: str, between: str = " ") -> str:
    """
    >>> case([("a", "1"), ("b", "1"), ("c", "2")], "2")
    'CASE WHEN a THEN 1 WHEN b THEN 1 ELSE 2 END'
    """
    needed = list(branches)
    while needed and needed[-1][1] == otherwise:
        needed.pop()
    lines = [f"WHEN {test} THEN {outcome}" for test, outcome in needed]
    return between.join(["CASE", *lines, f"ELSE {otherwise} END"]) if lines else otherwise


def chain(terms: Sequence[str], operator: str) -> str:
    """Join the terms of a sum or a product, in brackets if there are many."""
    if len(terms) <= _MAX_TERMS:
        return operator.join(terms)
    groups = [terms[start : start + _MAX_TERMS] for start in range(0, len(terms), _MAX_TERMS)]
    return chain([f"({operator.join(group)})" for group in groups], operator)


class Dialect:
    """The syntax of SQLite and DuckDB. In the templates, {0} is a cell or a text."""

    title = "SQLite or DuckDB"
    advice: tuple[str, ...] = ()  # comments at the top of the query
    quote = '"'
    step = "AS MATERIALIZED"  # so that a step is computed once a row, and not at every mention
    max_step_columns: int | None = 2000  # SQLite's limit
    packs_truths = False  # into one array, as a model may have more rules than a step has columns
    max_name_bytes: int | None = None

    as_text = "CAST({0} AS TEXT)"
    as_iso_text = as_text  # of a date or a time
    text_as_double = "CAST({0} AS DOUBLE)"
    number_as_double = text_as_double  # of a column that holds numbers, or their text
    float_as_double = text_as_double  # must compile for a column of any type
    unless_nan = "nullif({0}, 'NaN')"
    instant_as_seconds = ""  # of the type "instant"
    as_integer = "{0}"  # of a whole double, before %
    first_code_point = "unicode({0})"
    position = "instr({0}, {1})"
    error = "CAST(json_extract('[]', {0}) AS DOUBLE)"  # an invalid JSON path raises an error
    error_prefix = "$! "

    nan_texts: tuple[str, ...] = ("'nan'", "'-nan'")
    infinity_text = "inf"
    # A kind that is absent is read through its text.
    types: ClassVar[dict[Kind, tuple[str, ...]]] = {
        "number": ("real", "inte", "doub", "floa", "deci", "bigi", "smal", "tiny"),
        "float": ("real", "doub", "floa"),
        "float32": ("floa",),
    }
    skips_keys_of_levels = False  # a cell that is a level as it stands needs no tidying
    least_truth = 0.0  # anything less is written as 0

    def identifier(self, name: str) -> str:
        if not name or "\0" in name:
            raise InputError(f"SQL cannot name a table or column {name!r}; rename it")
        return self.quote + name.replace(self.quote, 2 * self.quote) + self.quote

    def name_key(self, name: str) -> str | bytes:
        """Return what two names share if the database cannot tell them apart."""
        return name.encode().lower()  # ASCII letters only

    def string(self, text: str) -> str:
        r"""Write a literal. Control characters would act on a terminal, so they are escaped.

        >>> for sql in (Dialect(), Postgres(), Spark()):
        ...     print(sql.string("it's ${x}"), sql.string("a\x1b"))
        'it''s ${x}' ('"a\u001b"' ->> '$')
        'it''s ${x}' E'a\u001b'
        'it\'s $\u007bx}' 'a\u001b'
        """
        if "\0" in text:
            raise InputError(
                f"SQL cannot hold the NUL character in {text!r}; remove it and fit again"
            )
        return self._quoted(text)

    def _quoted(self, text: str) -> str:
        if not text.isprintable():  # SQLite and DuckDB share no escape, but both read JSON
            return f"({self._quoted(json.dumps(text))} ->> '$')"
        return "'" + text.replace("'", "''") + "'"

    def number(self, value: float) -> str:
        """Without an exponent, DuckDB reads a fixed decimal, and SQLite may divide integers.

        >>> [Dialect().number(value) for value in (0.35, 40, -1e-7)]
        ['0.35e0', '40e0', '-9.9999999999999995e-08']
        """
        value = float(value)
        # SQLite rounds twice as it parses, so past four decimals it needs all 17 digits.
        is_short = abs(value) < 1e11 and round(value, 4) == value
        text = repr(value).removesuffix(".0") if is_short else f"{value:.17g}"
        return text if "e" in text else f"{text}e0"

    def literal(self, value: bool | int | float | str) -> str:
        if isinstance(value, str):
            return self.string(value)
        return self.number(value) if isinstance(value, float) else str(value).upper()

    def comment(self, text: str) -> str:
        """The text must be one line, as `quoted` makes names and levels."""
        return f"-- {text}"

    def type_is(self, cell: str, kind: Kind) -> str:
        """Compare the first four letters of the type, which SQLite and DuckDB share."""
        return one_of(f"substr(lower(typeof({cell})), 1, 4)", map(self.string, self.types[kind]))

    def trim(self, side: Side, text: str, characters: str) -> str:
        return f"{side}trim({text}, {self.string(characters)})"

    def find(self, text: str, part: str) -> str:
        """Return the position of a part, counted from 1, or 0."""
        return self.position.format(text, self.string(part))

    def glob(self, text: str, pattern: str) -> str:
        return f"{text} GLOB '{pattern}'"

    def is_number(self, text: str) -> str:
        """Whether the text is a plain number. SQLite's cast reads '1,5' as 1; DuckDB's raises."""
        unsigned = self.trim("l", text, "+-")
        middle = self.trim("r", self.trim("l", unsigned, f".{DIGITS}"), DIGITS)
        tests = [
            f"lower({middle}) IN ('', 'e', 'e+', 'e-')",
            self.glob(self.trim("l", unsigned, "."), "[0-9]*"),
            self.glob(text, "*[.0-9]"),
            f"length({text}) - length({unsigned}) < 2 AND NOT {self.glob(text, '*.*.*')}",
        ]
        return f"{NEXT_LINE}  AND ".join(tests)

    def stop(self, message: str, text: str) -> str:
        """Return a number whose evaluation raises an error with the message and a cell's text."""
        return self.error.format(f"{self.string(self.error_prefix + message)} || {text}")

    def product(self, factors: Sequence[str], operator: str) -> str:
        """Multiply a weight, which comes first, by truths."""
        return chain(factors, operator)

    def greatest(self, values: Sequence[str]) -> str:
        """SQLite has max(a, b) and DuckDB greatest(a, b), and neither has the other's."""
        is_top = [
            (chain([f"{value} >= {later}" for later in values[place:]], " AND "), value)
            for place, value in enumerate(values[:-1], start=1)
        ]
        return case(is_top, values[-1], NEXT_LINE)


class DuckDB(Dialect):
    max_step_columns = None


class _WithRegex(Dialect):
    """What PostgreSQL and Spark share, such as regular expressions."""

    matches: str  # {0} is a text, and {1} a pattern
    whole_text: str  # {0} is a pattern
    first_code_point = "ascii({0})"
    position = "position({1} IN {0})"
    error_prefix = ""
    nan_texts = ("'NaN'",)
    infinity_text = "infinity"
    skips_keys_of_levels = True

    def trim(self, side: Side, text: str, characters: str) -> str:
        word = {"": "BOTH", "l": "LEADING", "r": "TRAILING"}[side]
        return f"trim({word} {self.string(characters)} FROM {text})"

    def glob(self, text: str, pattern: str) -> str:
        wildcards = {"*": ".*", "?": ".", ".": "[.]"}
        return self._regex(text, re.sub(r"\[.*?\]|.", lambda m: wildcards.get(m[0], m[0]), pattern))

    def is_number(self, text: str) -> str:
        return self._regex(text, "[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?")

    def greatest(self, values: Sequence[str]) -> str:
        return f"greatest({', '.join(values)})"

    def _regex(self, text: str, pattern: str) -> str:
        return self.matches.format(text, self.string(self.whole_text.format(pattern)))


class Postgres(_WithRegex):
    title = "PostgreSQL"
    advice = ("Run SET jit = off first: compiling a long query takes longer than running it.",)
    max_step_columns = 1664
    packs_truths = True
    max_name_bytes = 63

    # A cast must compile for the column's type, and only text is sure to. "C" ignores the locale.
    as_text = '(CAST({0} AS TEXT) COLLATE "C")'
    as_iso_text = """((to_json({0}) #>> '{{}}') COLLATE "C")"""  # whatever the DateStyle
    text_as_double = "CAST({0} AS FLOAT8)"
    number_as_double = float_as_double = (
        "CASE WHEN pg_typeof({0}) = 'real'::regtype THEN {0}::text::real::float8 "
        "ELSE {0}::text::float8 END"
    )
    instant_as_seconds = (
        "CASE WHEN {0}::text NOT LIKE '%infinity' "
        "THEN extract(epoch FROM (to_json({0}) #>> '{{}}')::timestamptz)::float8 END"
    )
    as_integer = "CAST({0} AS INTEGER)"
    error = text_as_double  # its message shows the text
    matches = "({0}) ~ {1}"
    whole_text = "^{0}$"
    types: ClassVar[dict[Kind, tuple[str, ...]]] = {
        # An interval is listed so that its cast fails. As text, it would count as missing.
        "number": ("float8", "real", "numeric", "int8", "int4", "int2", "interval"),
        "float": ("real", "float8"),
        "float32": ("real",),
        "instant": ("timestamptz",),
    }
    least_truth = 1e-30  # a product that rounds to 0 is an error here

    def name_key(self, name: str) -> bytes:
        return name.encode()[: self.max_name_bytes]

    def _quoted(self, text: str) -> str:
        if text.isprintable() and "\\" not in text:
            return super()._quoted(text)
        return "E'" + _escaped(text).replace("'", "''") + "'"

    def number(self, value: float) -> str:
        return f"{repr(float(value)).removesuffix('.0')}::float8"

    def type_is(self, cell: str, kind: Kind) -> str:
        return one_of(f"pg_typeof({cell})", (f"'{name}'::regtype" for name in self.types[kind]))

    def product(self, factors: Sequence[str], operator: str) -> str:
        """Avoid underflow: adding and subtracting 1e-44 leaves 0 or at least 1e-60."""
        weight, *truths = factors
        while len(truths) > 7:
            truths[:7] = [f"({operator.join(truths[:7])} + 1e-44::float8 - 1e-44::float8)"]
        return operator.join([weight, *truths])


class Spark(_WithRegex):
    title = "Spark SQL"
    advice = (
        "Run SET spark.sql.codegen.hugeMethodLimit = 8000 first: Spark otherwise puts the rules in",
        "one method that is too long for Java to compile, and takes several times as long.",
    )
    quote = "`"
    max_step_columns = None
    step = "AS"  # Spark does not inline a costly column that is used twice

    as_text = as_iso_text = "CAST({0} AS STRING)"
    float_as_double = (
        "CASE WHEN typeof({0}) = 'float' THEN double(float(string({0}))) "
        "ELSE double(string({0})) END"
    )
    unless_nan = "nanvl({0}, NULL)"
    instant_as_seconds = "unix_micros(CAST({0} AS TIMESTAMP)) / 1e6D"
    error = "CAST(raise_error({0}) AS DOUBLE)"
    matches = "({0}) RLIKE {1}"
    whole_text = r"(?s)\A{0}\z"
    # Spark settles a test of a type as it plans, so a typed column never goes through its text.
    types: ClassVar[dict[Kind, tuple[str, ...]]] = {
        "float": ("doub", "floa"),
        "float32": ("floa",),
        "number": ("doub", "floa", "deci", "bigi", "int", "smal", "tiny"),
        "instant": ("timestamp",),
    }

    def identifier(self, name: str) -> str:
        if "${" in name:
            raise InputError(
                f"Spark would replace the ${{…}} in the name {name!r} with one of its settings; "
                "rename it"
            )
        return super().identifier(name)

    def name_key(self, name: str) -> str:
        return name.lower()

    def _quoted(self, text: str) -> str:
        return "'" + _escaped(text).replace("'", r"\'").replace("${", r"$\u007b") + "'"

    def number(self, value: float) -> str:
        return f"{repr(float(value)).removesuffix('.0')}D"

    def comment(self, text: str) -> str:
        """Spark replaces ${…} even in a comment, and a final backslash continues one."""
        return super().comment(text.replace("${", "$ {").rstrip("\\"))

    def type_is(self, cell: str, kind: Kind) -> str:
        if kind == "instant":  # the text of any other time is free of the session's zone
            return one_of(f"typeof({cell})", map(self.string, self.types[kind]))
        return super().type_is(cell, kind)


DIALECTS = {"sqlite": Dialect(), "duckdb": DuckDB(), "postgres": Postgres(), "spark": Spark()}


def find_dialect(name: str | None) -> Dialect:
    key = "sqlite" if name is None else str(name).lower().replace("postgresql", "postgres")
    if key not in DIALECTS:
        raise InputError(f"there is no dialect {name!r}; choose from {', '.join(DIALECTS)}")
    return DIALECTS[key]


def _escaped(text: str) -> str:
    """Escape backslashes and control characters, as PostgreSQL and Spark both read them."""
    return "".join(
        char
        if char.isprintable()
        else (r"\u{:04x}", r"\U{:08x}")[ord(char) > 0xFFFF].format(ord(char))
        for char in text.replace("\\", "\\\\")
    )
