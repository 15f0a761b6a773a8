"""Logging to W&B from a sweep. The records are already safe, so no failure here is raised."""

import functools
import logging
import os
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from nsdt.experiments.wandb_views import View, fit_view, tables_view
from nsdt.records.record import Record

log = logging.getLogger(__name__)


def log_fit(record: Record, results_dir: str | os.PathLike[str], logger: Mapping[str, Any]) -> None:
    """Log a finished fit as one run. `logger` is the logger's config; empty, it logs nothing."""
    _log(functools.partial(fit_view, record), Path(results_dir), logger)


def log_tables(results_dir: str | os.PathLike[str], logger: Mapping[str, Any]) -> None:
    """Log the CSV files in RESULTS_DIR/tables as one summary run."""
    _log(tables_view, Path(results_dir), logger)


def offline_notice(results_dir: Path, obstacle: str) -> str:
    from nsdt.experiments.wandb_writer import OWN_FILE

    upload = f"nsdt upload {shlex.quote(str(results_dir))}" + " --online" * (obstacle == OWN_FILE)
    return f"W&B is offline ({obstacle}). To sync: `wandb login`, then `{upload}`."


def _log(
    make_view: Callable[[Path], View | None], results_dir: Path, logger: Mapping[str, Any]
) -> None:
    if not logger:
        return
    try:
        from nsdt.experiments.wandb_writer import Writer

        writer = Writer(results_dir, logger)
        view = make_view(results_dir)
        if view is not None and not writer.disabled and (obstacle := writer.write(view)):
            _say_once(offline_notice(results_dir, obstacle))
    except Exception as error:
        _say_once(f"W&B logging failed ({error}). The records are safe; `nsdt upload` sends them.")


@functools.cache
def _say_once(message: str) -> None:
    log.warning(message)
