"""Reading a folder of records for a report, and telling its runs apart."""

import json
import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from nsdt.errors import InputError
from nsdt.records.record import DataFacts, Record
from nsdt.records.store import read_records, record_path

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


class Split(NamedTuple):
    """A version of a dataset and how it was split. Only runs with the same one are comparable."""

    dataset: str
    fingerprint: str
    split_seed: int
    max_train_rows: int | None
    has_folds: bool


def split_of(record: Record) -> Split:
    data, has_folds = record.data, record.fold is not None
    return Split(record.dataset, data.fingerprint, data.split_seed, data.max_train_rows, has_folds)


def data_suffix(data: DataFacts) -> str:
    """What follows a dataset's name wherever its figures appear."""
    if data.generated:
        return " (generated)"
    if "local copy" in (data.source or ""):
        return " (local copy)"
    return " (sample)" if data.partial else ""


def score_on_test(record: Record, metric: str = "balanced_accuracy") -> float | None:
    """Return None for a tuning trial, and for a metric that the record lacks."""
    if record.metrics.test is None:
        return None
    score: float | None = getattr(record.metrics.test, metric)
    return score


def group_by(records: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return dict(groups)


def choose_budget(runs: list[Record], budget: str | None) -> str:
    """The given budget, or else the one with the most runs."""
    by_budget = group_by(runs, lambda run: run.budget)
    if budget is None:
        largest = max(by_budget.values(), key=lambda same: (len(same), same[-1].finished_at))
        return largest[0].budget
    if budget not in by_budget:
        choices = ", ".join(sorted(by_budget))
        raise InputError(f"no preset run has the budget {budget!r}; choose from {choices}")
    return budget


def as_typed(value: Any) -> str:
    """Spell a config value as on the command line.

    >>> as_typed(None), as_typed(True), as_typed("random"), as_typed([8, 16])
    ('null', 'true', 'random', '[8,16]')
    """
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def flat_settings(record: Record) -> dict[str, str]:
    """The model's and the noise's settings by config key, without the seed."""

    def flatten(settings: dict[str, Any], prefix: str) -> Iterable[tuple[str, str]]:
        for name, value in sorted(settings.items()):
            if isinstance(value, dict) and value:
                yield from flatten(value, f"{prefix}{name}.")
            elif name not in ("seed", "random_state"):
                yield prefix + name, as_typed(value)

    settings = dict(flatten(record.settings, "model."))
    if record.noise is not None:
        settings["protocol.feature_share"] = as_typed(record.noise.feature_share)
        settings["protocol.cell_share"] = as_typed(record.noise.cell_share)
    return settings


def mixed_source_notices(cells: Iterable[list[Record]]) -> list[str]:
    """One notice for each cell whose runs were made by different source code."""
    notices = []
    for runs in cells:
        by_source = group_by(runs, lambda run: run.environment.source_hash)
        if len(by_source) > 1:
            counts = ", ".join(f"{len(same)} of {name[:8]}" for name, same in by_source.items())
            notices.append(
                f"{runs[0].model} ({runs[0].variant}) on {runs[0].dataset} averages runs of "
                f"different source code ({counts}); force=true runs them again"
            )
    return notices


def _has_readable_hits(record: Record) -> bool:
    try:
        if record.test_hits is not None:
            record.test_hits.unpack()
    except (ValueError, zlib.error):
        return False
    return True


def read_folder(folder: Path) -> tuple[list[Record], list[str]]:
    """Return the folder's readable records, oldest first, and a notice for each damaged one."""
    records, notices = read_records(folder)
    readable = []
    for record in sorted(records, key=lambda record: (record.finished_at, record.key)):
        if _has_readable_hits(record):
            readable.append(record)
        else:
            notices.append(f"{record_path(folder, record)} is damaged (test_hits); delete it")
    return readable, [with_relative_paths(folder, notice) for notice in notices]


def with_relative_paths(folder: Path, message: str) -> str:
    """Shorten the paths in a message, so that a report is the same wherever its folder is."""
    return message.replace(f"{folder / 'runs'}{os.sep}", "runs/")


def require_records(folder: Path) -> tuple[list[Record], list[str]]:
    """Like `read_folder`, but a folder without a readable record is an error."""
    records, notices = read_folder(folder)
    if not records:
        cause = f" ({notices[0]})" if notices else ""
        raise InputError(
            f"{str(folder)!r} holds no readable record in runs/{cause}; "
            "give the results_dir of an nsdt-experiment sweep"
        )
    return records, notices
