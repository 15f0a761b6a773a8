"""A record's key: a hash of everything that decides the result."""

import hashlib
import json
from typing import Any

# Never change this: every finished run would get a new key and be trained again.
_SALT = 1


def make_key(**parts: Any) -> str:
    """Hash plain data, whatever the order of its mappings.

    Pass a new kind of part only when it is set, so that the runs without it keep their keys.

    >>> make_key(seed=0, settings={"a": 1, "b": 2}) == make_key(settings={"b": 2, "a": 1}, seed=0)
    True
    """
    text = json.dumps([_SALT, parts], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
