"""A record's key: a digest of everything that decides the result."""

import hashlib
import json
from typing import Any

from nsdt.records.record import FORMAT_VERSION


def make_key(**parts: Any) -> str:
    """Digest plain data, whatever the order of its mappings.

    >>> make_key(seed=0, settings={"a": 1, "b": 2}) == make_key(settings={"b": 2, "a": 1}, seed=0)
    True
    """
    text = json.dumps([FORMAT_VERSION, parts], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
