"""Logging to W&B from a sweep. The record is written first, so a failure is only a warning."""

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


def log_fit(
    record: Record,
    results_dir: str | os.PathLike[str],
    logger: Mapping[str, Any],
    *,
    forced: bool = False,
) -> None:
    """Log a finished fit as one run.

    `logger` is the logger's config; if it is empty, nothing is logged. `forced` says that the fit
    may have been done and logged before.
    """
    if not logger:
        return
    try:
        from nsdt.experiments.wandb.server import without_error_reporting
        from nsdt.experiments.wandb.writer import Writer

        folder = Path(results_dir)
        with without_error_reporting():
            writer = Writer(folder, logger)
            if writer.disabled:
                return
            obstacle = writer.write(fit_view(record, folder), id_is_used=True if forced else None)
        if obstacle is not None:
            _say_once(offline_notice(folder, obstacle))
    except Exception as error:
        _say_once(f"W&B logging failed ({error}). The records are safe; `nsdt upload` sends them.")


def offline_notice(results_dir: Path, obstacle: str) -> str:
    from nsdt.experiments.wandb.writer import OWN_FILE

    upload = f"nsdt upload {shlex.quote(str(results_dir))}"
    if obstacle == OWN_FILE:
        upload += " --online"
    return f"W&B is offline ({obstacle}). To sync: `wandb login`, then `{upload}`."


@functools.cache
def _say_once(message: str) -> None:
    log.warning(message)
