"""Turning a view into a W&B run, online where that is allowed and possible, else offline."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from nsdt.atomic import write_text
from nsdt.errors import InputError
from nsdt.experiments.wandb.folder import RECEIPT, RunFolder
from nsdt.experiments.wandb.server import server, user_mode
from nsdt.experiments.wandb.views import View

import wandb  # isort: skip  # after wandb_server, which turns its error reporting off

log = logging.getLogger(__name__)

MODES = ("auto", "online", "offline")
OWN_FILE = "your own data is sent only on request"

# A run replays a record. The process that logs it says nothing about the fit, and scanning it
# would cost time and publish paths and the host's name.
SETTINGS: dict[str, Any] = {
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "host": "",
    "label_disable": True,
    "sagemaker_disable": True,
    "save_code": False,
    "silent": True,
    "symlink": False,
    "use_dot_wandb": False,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_disable_viewer": True,
    "x_save_requirements": False,
    "init_timeout": 15,
    "finish_timeout": 60,
    "finish_timeout_raises": True,
}


class Writer:
    """Writes the runs of one results folder to the project that `logger` names."""

    def __init__(self, results_dir: Path, logger: Mapping[str, Any]) -> None:
        self.mode = logger["mode"]
        if self.mode not in MODES:
            raise InputError(f"logger.mode is {self.mode!r}; use one of {', '.join(MODES)}")
        self.project = str(logger["project"])
        self.entity = str(logger["entity"]) if logger.get("entity") else None
        try:
            wandb.Settings(project=self.project)
        except wandb.Error as error:
            raise InputError(f"{error}; choose another") from None
        self.folder = RunFolder(results_dir)
        self.disabled = user_mode() == "disabled"

    def obstacle(self, view: View) -> str | None:
        """Why the view's run stays offline, or None if it goes online."""
        if self.mode == "offline":
            return "as asked"
        if user_mode() in ("offline", "dryrun"):
            return "set by WANDB_MODE or `wandb offline`; undo that to sync"
        if view.private and self.mode == "auto":
            return OWN_FILE
        return server().obstacle

    def has_written(self, view: View) -> bool:
        return self.folder.holds(view.id, self._receipt(view))

    def write(self, view: View) -> str | None:
        """Write the run, and return why it is offline, or None if it was sent."""
        tables = view.read_tables()
        obstacle = self.obstacle(view)
        if obstacle is None:
            try:
                with _restart_on_failure():
                    self._write(view, tables, "online")
            except Exception as error:  # W&B's errors share no base class
                log.warning("W&B: could not send %s: %s", view.name, error)
                obstacle = "sending failed"
            server().note(success=obstacle is None)
        if obstacle is not None:
            with _restart_on_failure():
                self._write(view, tables, "offline")
        return obstacle

    def _write(
        self, view: View, tables: dict[str, pd.DataFrame], mode: Literal["online", "offline"]
    ) -> None:
        self.folder.clear(view.id)
        with wandb.init(
            id=view.id,
            name=view.name,
            group=view.group,
            job_type=view.job_type,
            tags=view.tags,
            config=view.config,
            project=self.project,
            entity=self.entity,
            mode=mode,
            dir=self.folder.path.parent,
            reinit="create_new",  # never into a run that the caller has open
            settings=wandb.Settings(**SETTINGS),
        ) as run:
            run_dir = Path(run.dir).parent
            for curve in {name for epoch in view.history for name in epoch} - {"epoch"}:
                run.define_metric(curve, step_metric="epoch")
            for epoch in view.history:
                run.log(dict(epoch))
            with _staging_in(run_dir):
                run.log(view.metrics | {name: _table(frame) for name, frame in tables.items()})
            run.summary.update(view.metrics | {"revision": view.revision})
        write_text(run_dir / RECEIPT, self._receipt(view))

    def _receipt(self, view: View) -> str:
        return f"{self.entity or ''}/{self.project} {view.revision}\n"


def _table(frame: pd.DataFrame) -> wandb.Table:
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return wandb.Table(columns=list(frame.columns), data=rows)


@contextmanager
def _restart_on_failure() -> Iterator[None]:
    """After a failure W&B's service may be dead, or refuse the run's id as still in use."""
    try:
        yield
    except Exception:
        with suppress(Exception, SystemExit):  # teardown exits if the service did
            wandb.teardown()
        raise


@contextmanager
def _staging_in(folder: Path) -> Iterator[None]:
    """W&B stages a copy of each table, by default in the home folder and, offline, for good."""
    previous = os.environ.get("WANDB_DATA_DIR")
    os.environ["WANDB_DATA_DIR"] = str(folder)
    try:
        yield
    finally:
        del os.environ["WANDB_DATA_DIR"]
        if previous is not None:
            os.environ["WANDB_DATA_DIR"] = previous
