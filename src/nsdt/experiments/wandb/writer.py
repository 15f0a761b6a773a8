"""Turning a view into a W&B run, online where that is allowed and possible, else offline."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import wandb

from nsdt.atomic import write_text
from nsdt.errors import InputError
from nsdt.experiments.variables import environment_variable
from nsdt.experiments.wandb.folder import RECEIPT, RunFolder
from nsdt.experiments.wandb.identity import with_new_suffix
from nsdt.experiments.wandb.server import server, user_mode
from nsdt.experiments.wandb.views import Attachments, View

log = logging.getLogger(__name__)

MODES = ("auto", "online", "offline")
OWN_FILE = "your own data is sent only on request"

# A run is written from a record, after the fit. What W&B would collect about this process would
# not describe the fit, would cost time, and would publish paths and the host's name.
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
        return self._receipt(view) in self.folder.receipts(view.id)

    def write(self, view: View, *, id_is_used: bool | None) -> str | None:
        """Write the run, and return why it is offline, or None if it was sent.

        `id_is_used` says whether an earlier run has the view's id. If it is None, the server is
        asked.
        """
        attachments = view.read_attachments()
        revisions = {receipt.split()[-1] for receipt in self.folder.receipts(view.id)}
        needs_new_id = id_is_used or bool(revisions - {view.revision})
        run_id = with_new_suffix(view.id) if needs_new_id else view.id

        obstacle = self.obstacle(view)
        if obstacle is None:
            try:
                self._send(view, attachments, run_id, check_id=id_is_used is None)
            except Exception as error:  # W&B's errors share no base class
                log.warning("W&B: could not send %s: %s", view.name, error)
                obstacle = "sending failed"
            server().note(success=obstacle is None)
        if obstacle is not None:
            self._write(view, attachments, run_id, mode="offline")
        return obstacle

    def _send(self, view: View, attachments: Attachments, run_id: str, *, check_id: bool) -> None:
        """Write the run online, under a new id if W&B refuses this one."""
        # W&B takes its whole init_timeout to refuse a deleted id, and runs are deleted in bulk.
        if server().has_deleted_runs:
            run_id = with_new_suffix(run_id)
        try:
            self._write(view, attachments, run_id, "online", resume="never" if check_id else None)
        except wandb.Error as error:
            # Only the text tells these two from other errors.
            if re.search("previously created and deleted|HTTP 409", str(error)):
                server().has_deleted_runs = True
            elif "already exists" not in str(error):
                raise
            self._write(view, attachments, with_new_suffix(run_id), "online")

    def _write(
        self,
        view: View,
        attachments: Attachments,
        run_id: str,
        mode: Literal["online", "offline"],
        resume: Literal["never"] | None = None,
    ) -> None:
        self.folder.clear(view.id)
        with (
            _restart_on_failure(),
            wandb.init(
                id=run_id,
                name=view.name,
                group=view.group,
                job_type=view.job_type,
                tags=view.tags,
                config=view.config,
                project=self.project,
                entity=self.entity,
                mode=mode,
                resume=resume,
                dir=self.folder.path.parent,
                reinit="create_new",  # never into a run that the caller has open
                settings=wandb.Settings(**SETTINGS),
            ) as run,
        ):
            run_dir = Path(run.dir).parent
            # W&B copies each table and artifact, by default to the home folder, and an offline
            # run never removes the copies.
            with environment_variable("WANDB_DATA_DIR", str(run_dir)):
                _log_content(run, view, attachments)
        write_text(run_dir / RECEIPT, self._receipt(view))

    def _receipt(self, view: View) -> str:
        return f"{self.entity or ''}/{self.project} {view.revision}\n"


def _log_content(run: wandb.Run, view: View, attachments: Attachments) -> None:
    for curve in {name for epoch in view.history for name in epoch} - {"epoch"}:
        run.define_metric(curve, step_metric="epoch")
    for epoch in view.history:
        run.log(dict(epoch))
    run.log(view.metrics | {name: _table(frame) for name, frame in attachments.tables.items()})
    if attachments.model_file is not None:
        artifact = wandb.Artifact(f"model-{view.id}", type="model", description=view.name)
        artifact.add_file(str(attachments.model_file), name="model.json", skip_cache=True)
        run.log_artifact(artifact)
    run.summary.update(view.metrics | {"revision": view.revision})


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
