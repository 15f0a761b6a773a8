"""Parsing one date or timestamp as people write it. One without a time zone counts as UTC."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from nsdt.tabular.cells import ascii_digits

FIRST_SHORT_YEAR = 1969  # two-digit years run from here to 2068, as in POSIX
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
_PATTERNS = [re.compile(rf"{_WEEKDAY}{day}(?:{_TIME})?") for day in _DAYS]
_PATTERNS.append(re.compile(r"(?P<year>[12]\d{3})(?:-(?P<month>\d\d))?"))


class WrittenDate(NamedTuple):
    by_day_first: dict[bool, float]  # seconds since 1970, with each order that makes it a date
    has_short_year: bool


def parse_date(text: str) -> WrittenDate:
    """Return every moment that the text could mean.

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
            by_day_first[day_first] = (_moment(parts, day_first) - EPOCH).total_seconds()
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
        for pattern in _PATTERNS:
            if found := pattern.fullmatch(text):
                return {name: part for name, part in found.groupdict().items() if part}
    return None


def _moment(parts: dict[str, str], day_first: bool) -> datetime:
    def number(name: str, default: int = 0) -> int:
        return int(parts.get(name, default))

    year, month, day = number("year"), number("month", 1), number("day", 1)
    if len(parts["year"]) == 2:
        year = FIRST_SHORT_YEAR + (year - FIRST_SHORT_YEAR) % 100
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
