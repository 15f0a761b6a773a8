"""Read ARFF, the format of Weka and OpenML."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nsdt.errors import InputError
from nsdt.files.layout import Source, arrow_batch, n_batch_rows
from nsdt.files.text import split_lines
from nsdt.limits import MAX_COLUMNS, MAX_SKIPPED_LINES, check_limit

_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_START = re.compile(r"(?:\s*+%[^\r\n]*+)*+\s*+@relation\s", re.IGNORECASE)
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(.+)", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"""(?:(?<![^\s,{{])(?:{_QUOTED})|[^%]|(?<=[^\s,'"}}])%)*+""")
_FIELD = re.compile(rf"""\s*+((?:\d++\s++)?(?:{_QUOTED})|(?!['"])[^,]*+)\s*+(,|$)""")
_WORD = re.compile(rf"{_QUOTED}|\S+")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}

# ARFF writes date formats as Java does.
_DATE_PART = re.compile(r"'[^']*'|([A-Za-z])\1*|%")
_STRPTIME = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d",
    "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f",
    "a": "%p", "EEE": "%a", "EEEE": "%A", "z": "%z", "Z": "%z", "X": "%z", "XXX": "%z", "%": "%%",
}  # fmt: skip

_Line = tuple[int, str]


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str  # numeric, nominal, date or string
    default: str | None = None  # the value that a sparse row leaves out
    levels: pa.Array | None = None
    date_format: str = "ISO8601"


def is_arff(start: str) -> bool:
    return bool(_START.match(start))


def open_arff(blocks: Iterable[str]) -> Source:
    """Give nominal attributes as dictionary columns, and numbers and dates their own types."""
    lines = _content_lines(blocks)
    attributes: list[_Attribute] = []
    for line, text in islice(lines, 1, None):  # the first is @relation
        if text.lower() == "@data" and attributes:
            names = [attribute.name for attribute in attributes]
            return Source(names, _batches(lines, attributes))
        attributes.append(_attribute(line, text))
        check_limit(len(attributes), MAX_COLUMNS, "columns", "keep the useful ones")
    raise InputError("this ARFF file has no @data line, so it is cut short; save it again")


def _content_lines(blocks: Iterable[str]) -> Iterator[_Line]:
    """Yield the numbered lines, without comments and empty lines."""
    last_line = 0
    for line, text in enumerate(split_lines(blocks), 1):
        if "%" in text and (content := _BEFORE_COMMENT.match(text)):
            text = content[0]
        if text := text.strip():
            last_line = line
            yield line, text
        else:
            check_limit(line - last_line, MAX_SKIPPED_LINES, "empty lines", "remove them")


def _attribute(line: int, text: str) -> _Attribute:
    match = _ATTRIBUTE.fullmatch(text)
    if not match:
        raise InputError(f"line {line} should be '@attribute NAME TYPE', not {text[:40]!r}")
    name, declared = _unquote(match[1]), match[2]
    if declared.startswith("{") and declared.endswith("}"):
        fields = _fields(line, declared[1:-1])
        levels = list(dict.fromkeys(map(_unquote, fields)))
        return _Attribute(name, "nominal", levels[0], pa.array(levels, pa.string()))
    kind, *rest = declared.split(maxsplit=1)
    kind = kind.lower()
    if kind in ("numeric", "real", "integer"):
        return _Attribute(name, "numeric", default="0")
    if kind == "date" and not rest:
        return _Attribute(name, "date")
    if kind == "date" and (date_format := _date_format(_unquote(rest[0]))):
        return _Attribute(name, "date", date_format=date_format)
    if kind in ("string", "date"):  # a date in an unusual format is read like one in a CSV file
        return _Attribute(name, "string")
    raise InputError(
        f"line {line} gives {name!r} the type {declared[:40]!r}; "
        "only numeric, nominal, string and date attributes can be read"
    )


def _date_format(java: str) -> str | None:
    """Translate a Java date pattern for `strptime`, or return None if it cannot be.

    >>> _date_format("yyyy-MM-dd'T'HH:mm")
    '%Y-%m-%dT%H:%M'
    """
    letters = [part[0] for part in _DATE_PART.finditer(java) if not part[0].startswith("'")]
    codes = {_STRPTIME.get(part) for part in letters}
    if None in codes or len(codes) < len(letters) or not codes & {"%Y", "%y"}:
        return None
    return _DATE_PART.sub(
        lambda part: _STRPTIME.get(part[0]) or part[0].strip("'").replace("%", "%%"), java
    )


def _fields(line: int, text: str) -> list[str]:
    """Split at the commas outside quotes. The fields keep their quotes."""
    if "'" not in text and '"' not in text:
        return [field.strip() for field in text.split(",")]
    fields, position = [], 0
    while match := _FIELD.match(text, position):
        fields.append(match[1].rstrip())
        if not match[2]:
            return fields
        position = match.end()
    raise InputError(f"line {line} has a stray or unclosed quote; mend that line")


def _unquote(field: str) -> str:
    if len(field) < 2 or field[0] not in "'\"" or field[-1] != field[0]:
        return field
    text = _ESCAPE.sub(_unescape, field[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins \u pairs


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) == 1:
        return _ESCAPED.get(code, code)
    return chr(int(code[1:], 16) if code[0] == "u" else int(code, 8))


def _value(field: str) -> str | None:
    return None if field in ("?", "") else _unquote(field)


def _row(line: int, text: str, attributes: list[_Attribute]) -> list[str | None]:
    if re.search(r",\s*+\{[\d.\s]++\}$", text[-40:]):
        raise InputError(f"line {line} ends in a row weight; put the weights in a column")
    if text.startswith("{") and text.endswith("}"):
        return _sparse_row(line, text[1:-1].strip(), attributes)
    width = len(attributes)
    has_commas = "," in text or width == 1  # Weka also allows white space
    fields = _fields(line, text) if has_commas else _WORD.findall(text)
    if len(fields) < width or any(fields[width:]):
        raise InputError(
            f"line {line} has {len(fields)} values for {width} attributes; mend that line"
        )
    return [_value(field) for field in fields[:width]]


def _sparse_row(line: int, text: str, attributes: list[_Attribute]) -> list[str | None]:
    row = [attribute.default for attribute in attributes]
    for field in _fields(line, text) if text else []:
        match = re.fullmatch(r"(\d{1,9})\s+(.+)", field)
        if not match or int(match[1]) >= len(row):
            raise InputError(
                f"line {line} has {field[:40]!r} where an attribute's number (0 to {len(row) - 1}) "
                "and a value should be; mend that line"
            )
        row[int(match[1])] = _value(match[2])
    return row


def _batches(lines: Iterator[_Line], attributes: list[_Attribute]) -> Iterator[pd.DataFrame]:
    while batch := list(islice(lines, n_batch_rows(len(attributes)))):
        index = pd.Index([line for line, _ in batch], name="line")
        columns = zip(*(_row(line, text, attributes) for line, text in batch), strict=True)
        arrays = [
            _typed(pa.array(cells, pa.large_string()), attribute, index)
            for cells, attribute in zip(columns, attributes, strict=True)
        ]
        yield arrow_batch(arrays, index)


def _typed(cells: pa.Array, attribute: _Attribute, lines: pd.Index) -> pa.Array:
    if attribute.kind == "string":
        return cells
    if attribute.kind == "nominal":
        codes = pc.index_in(cells, attribute.levels)
        values = pa.DictionaryArray.from_arrays(codes, attribute.levels)
        expected = "one of its declared values"
    elif attribute.kind == "date":
        text = cells.to_pandas().str.replace(r"(UTC|GMT)$", "+0000", regex=True)
        dates = pd.to_datetime(text, format=attribute.date_format, utc=True, errors="coerce")
        values = pa.array(dates.dt.tz_localize(None).dt.as_unit("us"))
        expected = "a date in its declared format"
    else:
        for number_type in (pa.int64(), pa.float64()):  # as floats, long ids would lose digits
            with suppress(pa.ArrowInvalid):
                return cells.cast(number_type)
        values = pa.array(pd.to_numeric(cells.to_pandas(), errors="coerce"), pa.float64())
        expected = "a number"
    is_wrong = pc.and_(cells.is_valid(), values.is_null())
    if (place := pc.index(is_wrong, True).as_py()) >= 0:
        raise InputError(
            f"line {lines[place]} has {cells[place].as_py()[:40]!r} for {attribute.name!r}, "
            f"which is not {expected}; mend it, or write ? for a missing value"
        )
    return values
