"""Parsing one number or date as people write it. A timestamp without a zone is UTC."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from nsdt.table.cells import POSIX_FIRST_YEAR, ascii_digits

_SPACE = "[ '’\u00a0\u202f\u2009]"  # and the apostrophes that also group digits
_CURRENCY = "(?:[A-Z]{0,2}[$]|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF)"
_UNIT = re.compile(
    rf"(?<![\d.,])(?P<before>{_CURRENCY}){_SPACE}?|{_SPACE}?(?P<after>{_CURRENCY}|%)(?=[-)]?$)"
)
_NEGATIVE = re.compile(r"^\((.+)\)$|^(.*\d)-$")  # as accountants write it
_SYMBOLS = str.maketrans({"−": "-", "–": "-", "∞": "inf", "￥": "¥", "￡": "£", "\u066b": "."})
_OTHER_MARK = {".": ",", ",": "."}
_EXPONENTS = {"k": 3, "K": 3, "M": 6, "B": 9, "bn": 9}
SUFFIX = re.compile(rf"(?<=\d) ?({'|'.join(_EXPONENTS)})$")

# With one decimal mark such a number is a thousand times what it is with the other.
AMBIGUOUS = r"\D*[1-9]\d{0,2}[.,]\d{3}\D*"


class WrittenNumber(NamedTuple):
    by_decimal: dict[str, float]  # its value with each decimal mark that makes it a number
    unit: str | None
    has_suffix: bool


def _pattern(decimal: str) -> re.Pattern[str]:
    forms = [r"\d+"]
    forms += [rf"[1-9]\d{{0,2}}(?:{gap}\d{{3}})+" for gap in (f"[{_OTHER_MARK[decimal]}]", _SPACE)]
    if decimal == ".":
        forms.append(r"[1-9]\d?(?:,\d\d)+,\d{3}")  # lakhs and crores
    digits = rf"(?:{'|'.join(forms)})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+-]?(?:(?:{digits})(?:e[+-]?\d+)?|inf|infinity)", re.I | re.ASCII)


_NUMBER_PATTERNS = {decimal: _pattern(decimal) for decimal in ".,"}
_GROUPING = {decimal: re.compile(f"{_SPACE}|[{_OTHER_MARK[decimal]}]") for decimal in ".,"}


def parse_number(text: str) -> WrittenNumber:
    """Return every value that the text could have. A percentage is a share of 1.

    >>> [parse_number(text).by_decimal for text in ("1.5", "(1,5 €)", "1,500", "many")]
    [{'.': 1.5}, {',': -1.5}, {'.': 1500.0, ',': 1.5}, {}]
    >>> parse_number("12%")
    WrittenNumber(by_decimal={'.': 0.12, ',': 0.12}, unit='%', has_suffix=False)
    >>> parse_number("8,25M").by_decimal
    {',': 8250000.0}
    """
    text, unit = ascii_digits(text).strip().translate(_SYMBOLS), None
    if found := _UNIT.search(text):
        text, unit = text[: found.start()] + text[found.end() :], found["before"] or found["after"]
    text = _NEGATIVE.sub(r"-\1\2", text)
    exponent = -2 if unit == "%" else 0
    if suffix := SUFFIX.search(text):
        text, exponent = text[: suffix.start()], exponent + _EXPONENTS[suffix[1]]
    by_decimal = {}
    for decimal, pattern in _NUMBER_PATTERNS.items():
        if pattern.fullmatch(text):
            digits = _GROUPING[decimal].sub("", text).replace(",", ".")
            by_decimal[decimal] = _scaled(digits, exponent)
    return WrittenNumber(by_decimal, unit, bool(suffix))


def is_price_in_thousands(text: str) -> bool:
    """Whether the comma of an ambiguous number groups thousands, as its currency shows.

    >>> [is_price_in_thousands(text) for text in ("$67,349", "67,349", "1,799 €", "R$ 1,799")]
    [True, False, False, False]
    """
    found = _UNIT.search(ascii_digits(text).translate(_SYMBOLS))
    return bool(found and "," in text and found["before"] not in (None, "R$", "₺", "₽"))


def _scaled(digits: str, exponent: int) -> float:
    try:
        return float(f"{digits}e{exponent}")  # rounds once, so 12.3% equals 0.123
    except ValueError:  # it has an exponent already, or is infinite
        return float(digits) * 10.0**exponent


EPOCH = datetime(1970, 1, 1)

_MAX_CHARACTERS = 120
_MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_DAYS = (
    r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
    r"(?P<year>[12]\d{3})(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d{4})",
    r"(?P<first>\d\d?)/(?P<second>\d\d?)/(?P<year>\d\d)",
    r"(?P<first>\d\d)\.(?P<second>\d\d)\.(?P<year>\d\d)",
    rf"{_DAY}[-/ ]?{_NAME},?[-/ ]?(?P<year>\d{{4}}|\d\d)",
    rf"{_NAME}[-/ ](?:{_DAY},?[-/ ])?(?P<year>\d{{4}})",
    rf"(?P<year>\d{{4}})[-/ ]{_NAME}[-/ ](?P<day>\d\d?)",
)
_TIME = (
    r"(?:t|,? (?:at )?|:)(?P<hour>\d\d?)"
    r"(?::?(?P<minute>\d\d)(?::?(?P<seconds>\d\d)(?:[.,](?P<fraction>\d+))?)?)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
    r"(?: ?(?:z|utc|gmt))?"
    r"(?: ?(?P<sign>[-+])(?P<zone_hours>[01]?\d)(?::?(?P<zone_minutes>[0-5]\d))?"
    r"(?: \([a-z ]+\)| utc)?)?"
)
_DATE_PATTERNS = [re.compile(rf"{_WEEKDAY}{day}(?:{_TIME})?") for day in _DAYS]
_DATE_PATTERNS.append(re.compile(r"(?P<year>[12]\d{3})(?:-(?P<month>\d\d))?"))


class WrittenDate(NamedTuple):
    by_day_first: dict[bool, float]  # seconds since 1970, with each order that makes it a date
    has_short_year: bool


def parse_date(text: str, first_year: int = POSIX_FIRST_YEAR) -> WrittenDate:
    """Return every moment that the text could mean. Two-digit years start at `first_year`.

    >>> [parse_date(text).by_day_first for text in ("1970-01-02", "13/1/70", "1970-02-31")]
    [{True: 86400.0, False: 86400.0}, {True: 1036800.0}, {}]
    >>> parse_date("01/02/1970 01:00 GMT+0100").by_day_first
    {True: 2678400.0, False: 86400.0}
    """
    parts = _date_parts(text)
    if parts is None:
        return WrittenDate({}, False)
    by_day_first = {}
    for day_first in (True, False):
        with suppress(ValueError, OverflowError):  # there is no such day or time
            moment = _moment(parts, day_first, first_year)
            by_day_first[day_first] = (moment - EPOCH).total_seconds()
    return WrittenDate(by_day_first, len(parts["year"]) == 2)


def is_written_like_a_date(text: str) -> bool:
    """Whether the text has a date's form. Bare digits do not count: they are also a number."""
    parts = _date_parts(text)
    if parts is None or text.strip().isdigit():
        return False
    return "name" not in parts or _month_number(parts["name"]) is not None


def format_date(seconds: float) -> str:
    """
    >>> format_date(86_400), format_date(90.5)
    ('1970-01-02', '1970-01-01 00:01:30.500000')
    """
    # As a float, the last microsecond of 9999, which databases use for "never", is in 10000.
    moment = EPOCH + min(timedelta(seconds=seconds), datetime.max - EPOCH)
    return moment.isoformat(sep=" ").removesuffix(" 00:00:00")


def _date_parts(text: str) -> dict[str, str] | None:
    text = " ".join(ascii_digits(text).lower().split())
    if len(text) <= _MAX_CHARACTERS:
        for pattern in _DATE_PATTERNS:
            if found := pattern.fullmatch(text):
                return {name: part for name, part in found.groupdict().items() if part}
    return None


def _moment(parts: dict[str, str], day_first: bool, first_year: int) -> datetime:
    def number(name: str, default: int = 0) -> int:
        return int(parts.get(name, default))

    year, month, day = number("year"), number("month", 1), number("day", 1)
    if len(parts["year"]) == 2:
        year = first_year + (year - first_year) % 100
    if "name" in parts:
        month = _month_number(parts["name"]) or 0
    if "first" in parts:
        first, second = number("first"), number("second")
        day, month = (first, second) if day_first else (second, first)
    hour = number("hour")
    if "half" in parts and hour <= 12:
        hour = hour % 12 + (12 if parts["half"] == "p" else 0)
    microsecond = int(parts.get("fraction", "")[:6].ljust(6, "0"))
    local = datetime(year, month, day, hour, number("minute"), number("seconds"), microsecond)
    offset = timedelta(hours=number("zone_hours"), minutes=number("zone_minutes"))
    return local + offset if parts.get("sign") == "-" else local - offset


def _month_number(name: str) -> int | None:
    return next((n for n, month in enumerate(_MONTHS, 1) if month.startswith(name)), None)
