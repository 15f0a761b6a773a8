"""Matching the names that a user or a model gives to those in a file."""

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from nsdt.errors import InputError
from nsdt.tabular.frames import quote_all


def tidy(name: str) -> str:
    """Remove what cannot be seen: padding, line breaks, zero-width marks."""
    visible = name.replace("\ufeff", "").replace("\u200b", "")
    return " ".join(unicodedata.normalize("NFC", visible).split())


def name_key(name: str) -> str:
    return tidy(name).casefold()


class Names:
    """The column names of one file."""

    def __init__(self, names: Sequence[str], file_name: str) -> None:
        self._names, self._file_name = names, file_name
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, name in enumerate(names):
            self._places[name_key(name)].append(place)

    def __contains__(self, name: str) -> bool:
        return name_key(name) in self._places

    def find(self, name: str, role: str) -> int:
        """Return the place of the column with this name, in any letter case if only one has it."""
        alike = self._places.get(name_key(name), [])
        places = [place for place in alike if self._names[place] == tidy(name)] or alike
        if len(places) == 1:
            return places[0]
        if places:
            numbers = " and ".join(str(place + 1) for place in places[:3])
            raise InputError(
                f"{self._file_name}: columns {numbers} are named {name!r}; rename one of them"
            )
        if near := nearest(name, self._names):
            way_out = f"did you mean {near!r}?"
        else:
            way_out = (
                f"its columns are {quote_all([known[:40] for known in self._names])} "
                "(if they are not, give --header-line or --separator)"
            )
        raise InputError(f"{self._file_name} has no column {name!r} ({role}); {way_out}")


def nearest(name: str, names: Iterable[str]) -> str | None:
    by_key = {name_key(known): known for known in names}
    close = difflib.get_close_matches(name_key(name), by_key, n=1)
    return by_key[close[0]] if close else None
