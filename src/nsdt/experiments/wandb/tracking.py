"""One fit's W&B run, from its first epoch to its record. A failure of W&B is only a warning.

W&B and Lightning are slow to import, so this module imports them only for a fit that needs them.
"""

import functools
import json
import logging
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from nsdt.atomic import write_text
from nsdt.experiments.wandb.views import (
    OWN_FILE,
    View,
    fit_view,
    setup_view,
    without_error_reporting,
)
from nsdt.records.record import Record, Setup

log = logging.getLogger(__name__)


class Tracker:
    """Logs one fit. Use it as a context manager, which ends the run if the fit is stopped.

    Parameters
    ----------
    results_dir : Path
    logger : mapping
        The config's `logger`. If it is empty, nothing is logged.
    state_dir : Path
        Stores the run's id and logged epochs, so that a resumed fit continues the same run.
    is_refit : bool
        Whether the fit may have been finished and logged before.
    """

    def __init__(
        self, results_dir: Path, logger: Mapping[str, Any], state_dir: Path, *, is_refit: bool
    ) -> None:
        self._results_dir, self._logger, self._is_refit = results_dir, logger, is_refit
        self._state_file = state_dir / "wandb.json"
        self._id: str | None = None
        self._epochs: list[dict[str, float]] = []  # those logged so far
        with suppress(OSError, ValueError):
            self._id, self._epochs = json.loads(self._state_file.read_bytes())
        self._writer: Any = None
        self._run: Any = None
        self._obstacle: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._abandon()

    def start(self, setup: Setup) -> Any:
        """Open the run, and return a Lightning logger that sends it the curves, or None."""
        from pytorch_lightning.loggers import WandbLogger

        if self._logger:
            with self._guarded():
                self._open(setup_view(setup))
                self._save_state()
        if self._run is None:
            return None
        log_epoch = self._log_epoch

        class CurveLogger(WandbLogger):
            def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
                log_epoch(dict(metrics))

        return CurveLogger(experiment=self._run)

    def finish(self, record: Record) -> None:
        """Log the record's scores and any epochs not logged yet, and close the run."""
        if not self._logger:
            return
        with self._guarded():
            view = fit_view(record, self._results_dir)
            if self._run is None:
                self._open(view)
            if self._run is not None:
                run, self._run = self._run, None
                if obstacle := self._writer.close(run, view, self._obstacle, len(self._epochs)):
                    _say_once(offline_notice(self._results_dir, obstacle))

    def _open(self, view: View) -> None:
        from nsdt.experiments.wandb.writer import Writer

        self._writer = Writer(self._results_dir, self._logger)
        if self._writer.user_mode == "disabled":
            return
        run_id = self._id or self._writer.new_id(view, is_used=self._is_refit)
        self._run, self._obstacle = self._writer.open(view, run_id, resume=self._id is not None)
        self._id = self._run.id
        # Replay the saved epochs: an offline run cannot resume, and a kill may have lost some.
        self._writer.log_epochs(self._run, self._epochs, 0)

    def _log_epoch(self, metrics: dict[str, float]) -> None:
        """Log the next epoch. After a gap, `finish` logs the rest in order."""
        if self._run is not None and metrics.get("epoch") == len(self._epochs):
            with self._guarded():
                self._epochs.append(metrics)
                self._save_state()
                self._writer.log_epochs(self._run, self._epochs, len(self._epochs) - 1)

    def _save_state(self) -> None:
        write_text(self._state_file, json.dumps([self._id, self._epochs]))

    def _abandon(self) -> None:
        run, self._run = self._run, None
        if run is not None:
            with suppress(Exception):
                run.finish(exit_code=1)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with without_error_reporting():
                yield
        except Exception as error:  # W&B's errors share no base class
            _say_once(
                f"W&B logging failed ({error}). The records are safe; `nsdt upload` sends them."
            )
            self._abandon()


def offline_notice(results_dir: Path, obstacle: str) -> str:
    upload = f"nsdt upload {shlex.quote(str(results_dir))}"
    if obstacle == OWN_FILE:
        upload += " --online"
    return f"W&B is offline ({obstacle}). To sync: `wandb login`, then `{upload}`."


@functools.cache
def _say_once(message: str) -> None:
    log.warning(message)
