"""Which records fill the tables. Runs that differ in more than their seed are never averaged."""

import json
import os
import zlib
from collections import Counter, defaultdict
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


def n_runs(records: list[Record]) -> str:
    return "1 run" if len(records) == 1 else f"{len(records)} runs"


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


def is_preset(record: Record) -> bool:
    return not record.overrides and record.variant != "tune"


def select(records: list[Record], budget: str | None = None) -> tuple[list[Record], list[str]]:
    """Keep one budget, one version of each dataset and one setting a cell; say what is left out.

    The records come oldest first. The budget is the one with the most runs, unless given; of
    data and settings, those of the newest run win.
    """
    notices = []
    presets = [record for record in records if is_preset(record)]
    if own := [record for record in records if not is_preset(record)]:
        notices.append(f"{n_runs(own)} with overrides or from tuning; `nsdt compare` shows them")
    if not presets:
        return [], notices

    by_budget = group_by(reversed(presets), lambda record: record.budget)
    budget = budget or Counter(record.budget for record in reversed(presets)).most_common()[0][0]
    if budget not in by_budget:
        raise InputError(f"no preset run has the budget {budget!r}; choose from {[*by_budget]}")
    for other in sorted(by_budget.keys() - {budget}):
        notices.append(f"{n_runs(by_budget[other])} at the {other} budget; see --budget")

    def keep_newest(group: list[Record], aspect: Callable[[Record], Any], why: str) -> list[Record]:
        newest = aspect(group[-1])
        if older := [record for record in group if aspect(record) != newest]:
            notices.append(f"{n_runs(older)} {why}")
        return [record for record in group if aspect(record) == newest]

    chosen = []
    by_dataset = group_by(reversed(by_budget[budget]), lambda record: record.dataset)
    for dataset, group in sorted(by_dataset.items()):
        why = f"on {dataset} with other data than its newest run"
        group = keep_newest(group, lambda record: record.data, why)
        by_cell = group_by(group, lambda record: (record.model, record.variant))
        for (model, variant), cell in sorted(by_cell.items()):
            why = f"of {model} ({variant}) on {dataset} with other settings than the newest"
            cell = keep_newest(cell, flat_settings, why)
            by_seed = {record.seed: record for record in cell}
            if repeated := [record for record in cell if by_seed[record.seed] is not record]:
                notices.append(f"{n_runs(repeated)} of {model} on {dataset} repeated later")
            chosen += [by_seed[seed] for seed in sorted(by_seed)]
    return chosen, notices
