"""The smallest parts of edited rules: quoted names, lists, numbers and dates."""

import json
import math
import re
from datetime import UTC, datetime
from typing import NamedTuple, Self

from nsdt.errors import InputError
from nsdt.tabular.columns import NumericColumn

NUMBER = r"[-+−–]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"

_QUOTED_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"|“[^”]*”|(#.*)|(["“])')
_MINUS_SIGNS = str.maketrans("−–", "--")  # a word processor makes these of a hyphen
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Phrase(NamedTuple):
    """Part of a line. In `masked`, quoted text is blanked, so no name passes for a keyword."""

    text: str
    masked: str

    @classmethod
    def of_line(cls, line: str) -> Self:
        """Leave out the line's comment and padding."""

        def mask(found: re.Match[str]) -> str:
            if found[2]:
                raise InputError("a quote is not closed; end the name or level with one")
            return "" if found[1] else "_" * len(found[0])

        masked = _QUOTED_OR_COMMENT.sub(mask, line)
        return cls(line, masked).part(0, len(masked))

    def part(self, start: int, stop: int) -> Self:
        masked = self.masked[start:stop]
        start += len(masked) - len(masked.lstrip())
        return type(self)(self.text[start : start + len(masked.strip())], masked.strip())

    def match(self, pattern: str) -> list[Self] | None:
        """Return the pattern's groups, if it matches the whole phrase."""
        found = re.fullmatch(pattern, self.masked)
        if found is None:
            return None
        return [self.part(*found.span(group + 1)) for group in range(len(found.groups()))]

    def split(self, separator: str) -> list[Self]:
        ends = [end for found in re.finditer(separator, self.masked) for end in found.span()]
        bounds = [0, *ends, len(self.masked)]
        return [self.part(*pair) for pair in zip(bounds[::2], bounds[1::2], strict=True)]

    @property
    def unquoted(self) -> str:
        r"""
        >>> [part.unquoted for part in Phrase.of_line(r'a b, "c,\td", “e” # f').split(",")]
        ['a b', 'c,\td', 'e']
        """
        if self.text.startswith("“") and self.text.endswith("”"):
            return self.text[1:-1]
        if not self.text.startswith('"'):
            return self.text
        try:
            return str(json.loads(self.text, strict=False))
        except ValueError:
            raise InputError(
                f'cannot read {self.text!r}; inside quotes, write \\" for a quote and \\\\ for a '
                "backslash"
            ) from None


def number(text: str) -> float:
    value = float(text.translate(_MINUS_SIGNS)) if re.fullmatch(NUMBER, text) else math.nan
    if not math.isfinite(value):
        raise InputError(
            f"{text!r} is not a number; write it as 1250.5 is written, with no comma or unit"
        )
    return value


def value_of(column: NumericColumn, text: str) -> float:
    """Read a number, or a date as seconds since 1970."""
    if not column.is_date:
        return number(text)
    if re.fullmatch(rf"{NUMBER}s", text):
        return number(text[:-1])
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"{text!r} is not a date; write it as 2024-03-31 or, in UTC, as 2024-03-31 09:30"
        ) from None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds()


def value_text(column: NumericColumn, value: float) -> str:
    """Print a value as the model prints it. A date finer than a microsecond is in seconds."""
    text = column.format(value)
    return text if value_of(column, text) == value else f"{float(value)!r}s"
