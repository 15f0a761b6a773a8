"""The note that a failed fit leaves in place of its record, so that a report can show it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel


class Failure(BaseModel, frozen=True):
    """It lies in ``RESULTS_DIR/logs/failed/`` beside the traceback, until the next try."""

    dataset: str
    source: str | None
    model: str
    variant: str
    budget: str
    seed: int
    overrides: dict[str, Any]
    message: str


def read_failures(results_dir: Path) -> list[Failure]:
    """A damaged note is passed over, which leaves its fit as not yet run."""
    failures = []
    for path in sorted((results_dir / "logs" / "failed").rglob("*.json")):
        with suppress(OSError, ValueError):
            failures.append(Failure.model_validate_json(path.read_bytes()))
    return failures
