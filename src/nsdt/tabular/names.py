"""Comparing column names that differ only in spacing or letter case."""

import difflib
import unicodedata
from collections.abc import Iterable, Sequence

from nsdt.errors import InputError


def tidy(name: str) -> str:
    """Remove zero-width marks and padding, and make each run of white space one space."""
    visible = name.replace("\ufeff", "").replace("\u200b", "")
    return " ".join(unicodedata.normalize("NFC", visible).split())


def name_key(name: str) -> str:
    """Return a key that is equal for names that differ only in spacing or letter case."""
    return tidy(name).casefold()


def nearest(name: str, names: Iterable[str]) -> str | None:
    """Return the name that was probably meant, or None if none is close."""
    by_key = {name_key(known): known for known in names}
    close = difflib.get_close_matches(name_key(name), by_key, n=1)
    return by_key[close[0]] if close else None


def find_name(given: str, names: Sequence[str], role: str) -> str:
    """Return the one of a model's column names that a user means. `role` is for the message."""
    alike = [name for name in names if name_key(name) == name_key(given)]
    if given in alike or len(alike) == 1:
        return given if given in alike else alike[0]
    near = nearest(given, names)
    way_out = f"did you mean {near!r}?" if near else "name one of its columns"
    raise InputError(f"the model has no column {given!r} ({role}); {way_out}")
