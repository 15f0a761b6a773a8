"""Logging to W&B from a sweep. The records are already safe, so no failure here is raised."""

import functools
import logging
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nsdt.experiments.wandb.views import fit_view
from nsdt.records.record import Record

log = logging.getLogger(__name__)


def log_fit(record: Record, results_dir: str | os.PathLike[str], logger: Mapping[str, Any]) -> None:
    """Log a finished fit as one run. `logger` is the logger's config; empty, it logs nothing."""
    if not logger:
        return
    try:
        from nsdt.experiments.wandb.writer import Writer

        folder = Path(results_dir)
        writer = Writer(folder, logger)
        if not writer.disabled and (obstacle := writer.write(fit_view(record, folder))):
            _say_once(offline_notice(folder, obstacle))
    except Exception as error:
        _say_once(f"W&B logging failed ({error}). The records are safe; `nsdt upload` sends them.")


def offline_notice(results_dir: Path, obstacle: str) -> str:
    from nsdt.experiments.wandb.writer import OWN_FILE

    upload = f"nsdt upload {shlex.quote(str(results_dir))}" + " --online" * (obstacle == OWN_FILE)
    return f"W&B is offline ({obstacle}). To sync: `wandb login`, then `{upload}`."


@functools.cache
def _say_once(message: str) -> None:
    log.warning(message)
