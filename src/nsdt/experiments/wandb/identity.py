"""How a W&B run is recognized, so that nothing is uploaded twice.

A record has an id, which comes from its key, and a revision, which changes when it is fitted
again. Its first run takes that id. W&B refuses the id of a deleted run, and keeps the old curves
if an id is used again, so any later run takes the id with a random suffix.
"""

import hashlib
import secrets
from typing import Any

from nsdt.records.record import Record
from nsdt.records.store import record_path

# A revision covers only the fields of format 1. With a newer field in it, every run that is in
# W&B already would look changed and be uploaded again.
_SCORES = {"balanced_accuracy", "auc", "crisp_balanced_accuracy", "agreement"}
_FORMAT_1_FIELDS: dict[str, Any] = {
    "format_version": True,
    "key": True,
    "dataset": True,
    "model": True,
    "variant": True,
    "budget": True,
    "seed": True,
    "data": {
        "fingerprint",
        "partial",
        "generated",
        "n_rows",
        "n_positive",
        "n_numeric",
        "n_categorical",
        "split_seed",
        "n_train",
        "n_val",
        "n_test",
    },
    "settings": True,
    "overrides": True,
    "noise": {"feature_share", "cell_share", "features"},
    "trial": {"number", "values"},
    "fit_seconds": True,
    "resumed": True,
    "metrics": {"val": _SCORES, "test": _SCORES},
    "rules": {"n_rules", "n_conditions", "numeric_validity", "categorical_validity"},
    "n_splits": True,
    "test_hits": {"n_negative", "n_positive", "bits"},
    "history": True,
    "environment": {"versions", "commit", "source_hash", "hardware", "threads"},
    "finished_at": True,
}


def record_id(record: Record) -> str:
    return digest(record_path("", record).as_posix())


def record_revision(record: Record) -> str:
    as_format_1 = record.model_copy(update={"format_version": 1})
    return digest(as_format_1.model_dump_json(include=_FORMAT_1_FIELDS))


def with_new_suffix(run_id: str) -> str:
    return f"{without_suffix(run_id)}-{secrets.token_hex(4)}"


def without_suffix(run_id: str) -> str:
    """
    >>> without_suffix(with_new_suffix("c5604a4ae604ba67"))
    'c5604a4ae604ba67'
    """
    return run_id.partition("-")[0]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
