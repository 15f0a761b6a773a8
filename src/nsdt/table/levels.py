"""Which level a cell means. A cell's level depends on that cell and the column alone."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from nsdt.table.cells import MISSING_WORDS, cell_text, float_widths, name_key

_PLAIN_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?", re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_FRACTION = re.compile(r"-?\d+\.\d+", re.ASCII)
_DAY = re.compile(r"(\d{4}-\d\d-\d\d)(?: 00:00:00)?", re.ASCII)
_FLAG_PAIRS = (("true", "false"), ("1", "0"), ("yes", "no"), ("y", "n"), ("t", "f"))


@lru_cache(maxsize=4096)
def level_key(text: str) -> str:
    """Return a key that ignores spacing, letter case and the spelling of a plain number.

    >>> level_key(" New  York"), level_key("1.0"), level_key("007"), level_key("2,50")
    ('new york', '1', '7', '2.5')
    """
    key = name_key(text)
    if not _PLAIN_NUMBER.fullmatch(key) or _MAYBE_THOUSANDS.fullmatch(key):
        return key
    whole, _, fraction = key.lstrip("+-").replace(",", ".").partition(".")
    number = f"{whole.lstrip('0') or 0}.{fraction.rstrip('0')}".rstrip(".")
    return f"-{number}" if key[0] == "-" and number != "0" else number


def loose_key(text: str) -> str:
    """Return a key that also ignores a final period and full-width letters. For warnings only."""
    return name_key(unicodedata.normalize("NFKC", text)).rstrip(".")


class LevelMatcher:
    """Matches the text of a cell to a level. Python, the commands and SQL all use these tables.

    Attributes
    ----------
    exact : dict
        Maps the text of each level to that level, or to None if it is a code for missing.
    by_key : dict
        For any other text, maps its `level_key` to a level, or to None if it means missing.
        A text whose key is not here is a rare or unseen level.
    """

    def __init__(
        self,
        levels: Sequence[str],
        missing_codes: Collection[str] = (),
        not_missing: Collection[str] = (),
    ) -> None:
        codes = set(map(level_key, missing_codes))
        codes |= _float_spellings(dict.fromkeys(codes, "")).keys()
        n_with_key = Counter(map(level_key, levels))
        unique = {level_key(level): level for level in levels if n_with_key[level_key(level)] == 1}
        missing_words = sorted(MISSING_WORDS - set(not_missing) - set(n_with_key))
        synonyms = _flag_spellings(unique) | _day_spellings(unique) | _float_spellings(unique)
        self.exact = {level: None if level_key(level) in codes else level for level in levels}
        self.by_key: dict[str, str | None] = {
            **dict.fromkeys(missing_words),
            **{key: level for key, level in synonyms.items() if not n_with_key[key]},
            **unique,
            **dict.fromkeys(sorted(codes)),
        }

    def match(self, text: str) -> str | None:
        """Return the level that the text means, None for missing, or else the text itself.

        >>> matcher = LevelMatcher(["False", "True"], missing_codes=["-9"])
        >>> [matcher.match(text) for text in ("TRUE", "0", "-9.0", "N/A", "maybe")]
        ['True', 'False', None, None, 'maybe']
        """
        for spelling in (text, text.strip()):
            if spelling in self.exact:
                return self.exact[spelling]
        return self.by_key.get(level_key(text), text)

    def match_cell(self, value: Any) -> str | None:
        """Return what `match` does, for a cell of any type."""
        # A level may be spelled as Python prints such a cell: b'gold' or 0E-18.
        if isinstance(value, bytes | Decimal) and str(value) in self.exact:
            return self.exact[str(value)]
        return self.match(cell_text(value))


def _flag_spellings(by_key: dict[str, str]) -> dict[str, str]:
    """Map the other spellings of a flag, such as 1 and 0 for yes and no, to its levels."""
    for pair in _FLAG_PAIRS:
        if by_key.keys() == set(pair):
            return {other[side]: by_key[pair[side]] for other in _FLAG_PAIRS for side in (0, 1)}
    digits = {"true": "1", "false": "0"}
    return {digit: by_key[word] for word, digit in digits.items() if word in by_key}


def _day_spellings(by_key: dict[str, str]) -> dict[str, str]:
    """Map a day, with and without its midnight, to the level that is that day."""
    days = {found[1]: level for key, level in by_key.items() if (found := _DAY.fullmatch(key))}
    return days | {f"{day} 00:00:00": level for day, level in days.items()}


def _float_spellings(by_key: dict[str, str]) -> dict[str, str]:
    """Map the float32 spelling of a level such as 0.1 to that level, and the reverse."""
    numbers = {float(key): level for key, level in by_key.items() if _FRACTION.fullmatch(key)}
    return {str(other): level for n, level in numbers.items() for other in float_widths(n)[1:]}
