"""What a W&B run shows of a fit, or of a folder's finished tables."""

import hashlib
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from nsdt.errors import InputError
from nsdt.records.record import Record
from nsdt.records.store import record_path, rules_path
from nsdt.rules.ruleset import RuleSet

log = logging.getLogger(__name__)

PUBLIC_DATASETS = {"higgs", "census", "credit", "insurance", "breast_cancer", "planted"}
MAX_TAG_LENGTH = 64
MAX_LABEL_LENGTH = 110  # W&B allows a name or a group 128 characters


@dataclass(frozen=True)
class View:
    id: str  # the same wherever and however often it is logged
    revision: str  # changes with the content, as after a refit
    name: str
    group: str
    job_type: str
    private: bool  # made from the user's own data
    read_tables: Callable[[], dict[str, pd.DataFrame]]  # not called for a run that is skipped
    tags: list[str] = field(default_factory=list)
    config: dict[str, Any] = field(default_factory=dict)
    history: list[dict[str, float]] = field(default_factory=list)
    metrics: dict[str, float] = field(default_factory=dict)


def fit_view(record: Record, results_dir: Path) -> View:
    overrides = [f"{key}={value}" for key, value in sorted(record.overrides.items())]
    path = f"{record.dataset}/{record.model}/{record.variant}/{record.budget}"
    label = " ".join([path, *overrides])[:MAX_LABEL_LENGTH]
    tags = [record.dataset, record.model, record.variant, record.budget]
    tags.append("custom" if overrides else "preset")
    tags += ["sample"] * record.data.partial + ["generated"] * record.data.generated
    config = record.model_dump(
        mode="json", exclude={"format_version", "metrics", "rules", "test_hits", "history"}
    )
    del config["fit_seconds"]  # a result, not a setting
    return View(
        id=_digest(record_path("", record).as_posix()),
        revision=_digest(record.model_dump_json()),
        name=f"{label} seed={record.seed}",
        group=f"{label} [{_setting_digest(record)[:6]}]",
        job_type="fit",
        private=record.dataset not in PUBLIC_DATASETS,
        read_tables=lambda: _rules_table(rules_path(results_dir, record)),
        tags=[tag[:MAX_TAG_LENGTH] for tag in tags],
        config=config | {"overrides": overrides},  # as text, since W&B splits keys at dots
        history=record.history,
        metrics=_final_metrics(record),
    )


def tables_view(results_dir: Path) -> View | None:
    """The summary run, or None if `nsdt tables` has written no table."""
    files = sorted((results_dir / "tables").glob("*.csv"))
    if not files:
        return None
    name = f"tables/{results_dir.resolve().name}"[:MAX_LABEL_LENGTH]
    return View(
        id=_digest(name),
        revision=_digest(repr([(file.name, file.read_bytes()) for file in files])),
        name=name,
        group="tables",
        job_type="tables",
        private=any(path.name not in PUBLIC_DATASETS for path in results_dir.glob("runs/*/")),
        read_tables=lambda: {f"tables/{file.stem}": _read_table(file) for file in files},
        tags=["tables"],
    )


def _setting_digest(record: Record) -> str:
    """Equal only for the seeds of one experiment, so that a group can be averaged."""
    shares = record.noise and [record.noise.feature_share, record.noise.cell_share]
    data = [record.data.fingerprint, record.data.split_seed, shares]
    return _digest(json.dumps([record.settings, record.overrides, data], sort_keys=True))


def _final_metrics(record: Record) -> dict[str, float]:
    parts = {"val": record.metrics.val, "test": record.metrics.test, "rules": record.rules}
    return {"fit_seconds": record.fit_seconds} | {
        f"{prefix}/{name}": value
        for prefix, part in parts.items()
        if part is not None
        for name, value in part.model_dump(exclude_none=True).items()
    }


def _rules_table(path: Path) -> dict[str, pd.DataFrame]:
    if not path.exists():
        return {}
    try:
        frame = RuleSet.load(path).to_frame()
    except InputError as error:
        log.warning("W&B: a run is logged without its rules: %s", error)
        return {}
    # A W&B column has one type, but a node decodes to a threshold or to a set of levels.
    decoded = [", ".join(cell) if isinstance(cell, tuple) else cell for cell in frame["decoded"]]
    return {"rules": frame.assign(decoded=decoded)}


def _read_table(path: Path) -> pd.DataFrame:
    try:
        return pd.read_csv(path, keep_default_na=False, na_values=[""])  # "None" may be a level
    except ValueError:
        raise InputError(f"{path} is not a table; run `nsdt tables` again") from None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
