"""Parsing one number as people write it: 1,234.5 and 1.234,5 and $12 and 12% and (12)."""

import re
from typing import NamedTuple

from nsdt.tabular.cells import ascii_digits

_SPACE = "[ '’\u00a0\u202f\u2009]"  # and the apostrophes that also group digits
_CURRENCY = "(?:[A-Z]{0,2}[$]|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF)"
_UNIT = re.compile(
    rf"(?<![\d.,])(?P<before>{_CURRENCY}){_SPACE}?|{_SPACE}?(?P<after>{_CURRENCY}|%)(?=[-)]?$)"
)
_NEGATIVE = re.compile(r"^\((.+)\)$|^(.*\d)-$")  # as accountants write it
_SYMBOLS = str.maketrans({"−": "-", "–": "-", "∞": "inf", "￥": "¥", "￡": "£", "\u066b": "."})
_OTHER_MARK = {".": ",", ",": "."}

# With one decimal mark such a number is a thousand times what it is with the other.
AMBIGUOUS = r"\D*[1-9]\d{0,2}[.,]\d{3}\D*"


class WrittenNumber(NamedTuple):
    by_decimal: dict[str, float]  # its value with each decimal mark that makes it a number
    unit: str | None


def _pattern(decimal: str) -> re.Pattern[str]:
    forms = [r"\d+"]
    forms += [rf"[1-9]\d{{0,2}}(?:{gap}\d{{3}})+" for gap in (f"[{_OTHER_MARK[decimal]}]", _SPACE)]
    if decimal == ".":
        forms.append(r"[1-9]\d?(?:,\d\d)+,\d{3}")  # lakhs and crores
    digits = rf"(?:{'|'.join(forms)})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+-]?(?:(?:{digits})(?:e[+-]?\d+)?|inf|infinity)", re.I | re.ASCII)


_PATTERNS = {decimal: _pattern(decimal) for decimal in ".,"}
_GROUPING = {decimal: re.compile(f"{_SPACE}|[{_OTHER_MARK[decimal]}]") for decimal in ".,"}


def parse_number(text: str) -> WrittenNumber:
    """Return every value that the text could have. A percentage is a share of 1.

    >>> [parse_number(text).by_decimal for text in ("1.5", "(1,5 €)", "1,500", "many")]
    [{'.': 1.5}, {',': -1.5}, {'.': 1500.0, ',': 1.5}, {}]
    >>> parse_number("12%")
    WrittenNumber(by_decimal={'.': 0.12, ',': 0.12}, unit='%')
    """
    text, unit = ascii_digits(text).strip().translate(_SYMBOLS), None
    if found := _UNIT.search(text):
        text, unit = text[: found.start()] + text[found.end() :], found["before"] or found["after"]
    text = _NEGATIVE.sub(r"-\1\2", text)
    by_decimal = {}
    for decimal, pattern in _PATTERNS.items():
        if pattern.fullmatch(text):
            digits = _GROUPING[decimal].sub("", text).replace(",", ".")
            by_decimal[decimal] = _from_percent(digits) if unit == "%" else float(digits)
    return WrittenNumber(by_decimal, unit)


def is_price_in_thousands(text: str) -> bool:
    """Whether the comma of an ambiguous number groups thousands, as its currency shows.

    >>> [is_price_in_thousands(text) for text in ("$67,349", "67,349", "1,799 €", "R$ 1,799")]
    [True, False, False, False]
    """
    found = _UNIT.search(ascii_digits(text).translate(_SYMBOLS))
    return bool(found and "," in text and found["before"] not in (None, "R$", "₺", "₽"))


def _from_percent(digits: str) -> float:
    try:
        return float(f"{digits}e-2")  # rounds once, so 12.3% equals 0.123
    except ValueError:  # it has an exponent already, or is infinite
        return float(digits) / 100
