"""Reading a folder of records for a report, and telling its runs apart."""

import json
import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from nsdt.errors import InputError
from nsdt.records.record import Record
from nsdt.records.store import read_records, record_path

Key = TypeVar("Key", bound=Hashable)


def group_by(records: Iterable[Record], key: Callable[[Record], Key]) -> dict[Key, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return dict(groups)


def flat_settings(record: Record) -> dict[str, str]:
    """The settings but the seed, by dotted name, as they would be typed on the command line."""

    def flatten(settings: dict[str, Any], prefix: str) -> Iterable[tuple[str, str]]:
        for name, value in sorted(settings.items()):
            if isinstance(value, dict) and value:
                yield from flatten(value, f"{prefix}{name}.")
            elif name not in ("seed", "random_state"):
                yield prefix + name, value if isinstance(value, str) else json.dumps(value)

    settings = dict(flatten(record.settings, ""))
    if record.noise is not None:
        settings["noise.feature_share"] = str(record.noise.feature_share)
        settings["noise.cell_share"] = str(record.noise.cell_share)
    return settings


def _has_readable_hits(record: Record) -> bool:
    try:
        return record.test_hits is None or bool(record.test_hits.unpack())
    except (ValueError, zlib.error):
        return False


def read_folder(folder: Path) -> tuple[list[Record], list[str]]:
    """The folder's sound records, oldest first, and a notice for each damaged one."""
    records, notices = read_records(folder)
    sound = []
    for record in sorted(records, key=lambda record: (record.finished_at, record.key)):
        if _has_readable_hits(record):
            sound.append(record)
        else:
            notices.append(f"{record_path(folder, record)} is damaged (test_hits); delete it")
    return sound, [relative_to(folder, notice) for notice in notices]


def relative_to(folder: Path, message: str) -> str:
    """The report must not depend on where its folder lies."""
    return message.replace(f"{folder / 'runs'}{os.sep}", "runs/")


def require_records(folder: Path) -> tuple[list[Record], list[str]]:
    records, notices = read_folder(folder)
    if not records:
        cause = f" ({notices[0]})" if notices else ""
        raise InputError(
            f"{str(folder)!r} holds no readable record in runs/{cause}; "
            "give the results_dir of an nsdt-experiment sweep"
        )
    return records, notices
