"""A run's key, which is a hash of everything that decides its result, and finding its record.

A record keeps the key that it was stored under, since that names its files and its W&B run.
A job finds the record by computing today's key from the record's migrated content.
"""

import glob
import hashlib
import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from nsdt.errors import InputError
from nsdt.records.migration import essential_settings
from nsdt.records.record import Record
from nsdt.records.store import read_record

KEY_LENGTH = 16


def make_key(
    *,
    fingerprint: str,
    split_seed: int,
    fold: int | None,
    max_train_rows: int | None,
    noise: dict[str, float] | None,  # its seed and its two shares
    variant: str,
    trial: int | None,
    seed: int,
    settings: dict[str, Any],
    # Tables select records by these two, so a record must not be reused under other values.
    budget: str,
    overrides: dict[str, Any],
) -> str:
    """Hash what decides a result, whatever the order of its mappings."""
    data = [fingerprint, split_seed, fold, max_train_rows, noise]
    model = [_without_locations(essential_settings(settings)), _without_locations(overrides)]
    text = json.dumps([data, model, variant, trial, seed, budget], sort_keys=True)
    return digest(text.encode())


def current_key(record: Record) -> str:
    """Return the key that a job with the record's data and settings has today."""
    return make_key(
        fingerprint=record.data.fingerprint,
        split_seed=record.data.split_seed,
        fold=record.fold,
        max_train_rows=record.data.max_train_rows,
        noise=record.noise.model_dump(exclude={"features"}) if record.noise else None,
        variant=record.variant,
        trial=record.trial.number if record.trial else None,
        seed=record.seed,
        settings=record.settings,
        budget=record.budget,
        overrides=record.overrides,
    )


def stored_key(path: Path, key: str) -> str | None:
    """Return the key under which a run's record is stored, or None if it has no record.

    `path` is where a new record with this `key` would be written.
    """
    if path.exists():
        return key
    prefix = glob.escape(path.stem.removesuffix(key))
    for other in sorted(path.parent.glob(f"{prefix}{'[0-9a-f]' * KEY_LENGTH}.json")):
        if _current_key_of(other.absolute(), other.stat().st_mtime_ns) == key:
            return other.stem[-KEY_LENGTH:]
    return None


def file_label(path: Path) -> str:
    """How a record names a file among its settings. Only the content enters the key."""
    return f"{path.name}#{digest(path.read_bytes())}"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:KEY_LENGTH]


@cache
def _current_key_of(path: Path, modified: int) -> str | None:
    try:
        record = read_record(path)
    except (InputError, OSError):
        return None
    return None if record.superseded else current_key(record)


def _without_locations(value: Any) -> Any:
    """Drop the modules of our own classes, and the names of files.

    >>> _without_locations({"_target_": "nsdt.a.b.Model", "start": "my.txt#0123456789abcdef"})
    {'_target_': 'nsdt.Model', 'start': '#0123456789abcdef'}
    """
    if isinstance(value, dict):
        return {key: _without_locations(item) for key, item in value.items()}
    if isinstance(value, str):
        value = re.sub(r"^nsdt\.[\w.]+\.(?=\w+$)", "nsdt.", value)
        return re.sub(rf"^.*(?=#[0-9a-f]{{{KEY_LENGTH}}}$)", "", value)
    return value
