"""Writing views as W&B runs: online where that is allowed and possible, else offline."""

import functools
import logging
import os
import re
import secrets
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import wandb
from tqdm import tqdm

from nsdt.atomic import write_text
from nsdt.errors import InputError
from nsdt.experiments.wandb.views import (
    OWN_FILE,
    View,
    environment_variable,
    fit_view,
    tables_view,
    without_error_reporting,
)
from nsdt.records.key import digest
from nsdt.records.store import read_records

log = logging.getLogger(__name__)

MODES = ("auto", "online", "offline")
RECEIPT = "nsdt-receipt.txt"  # in a run's local folder, once the run is complete
PROBE_SECONDS = 4
LISTING_SECONDS = 30
MAX_FAILURES = 3

# Collect nothing about this process: that would cost time, and publish paths and the host's name.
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


class Server:
    """Whether W&B's server is usable. `server()` checks it once for each process."""

    def __init__(self) -> None:
        self.obstacle: str | None = None  # why runs stay offline
        self.has_deleted_runs = False
        self._n_failures = 0
        try:
            if wandb.login(prompt=False, verify=False):
                wandb.Api(timeout=PROBE_SECONDS)  # verifies the API key with the server
            else:
                self.obstacle = "not logged in"
        except wandb.Error as error:
            self.obstacle = _first_line(error)

    def note(self, *, success: bool) -> None:
        """Count consecutive failures. After `MAX_FAILURES`, the process stays offline."""
        self._n_failures = 0 if success else self._n_failures + 1
        if self._n_failures >= MAX_FAILURES:
            self.obstacle = f"{MAX_FAILURES} runs in a row failed online"

    def revisions(self, project: str, entity: str | None) -> dict[str, str | None]:
        """Map the id of each run of the project to its revision, or to None if it was cut short."""
        path = f"{entity}/{project}" if entity else project
        try:
            runs = wandb.Api(timeout=LISTING_SECONDS).runs(path, per_page=200, lazy=False)
            return {
                run.id: run.summary_metrics.get("revision") if run.state == "finished" else None
                for run in runs
            }
        except ValueError:  # no such project yet
            return {}
        except Exception as error:  # W&B's errors share no base class
            self.obstacle = f"cannot list the runs of {path}: {_first_line(error)}"
            return {}


server = functools.cache(Server)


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
        self.folder = _local_folder(results_dir.resolve())
        # W&B's own mode, from WANDB_MODE or from `wandb offline` and `wandb disabled`.
        self.user_mode = wandb.setup(wandb.Settings(silent=True)).settings.mode

    def obstacle(self, view: View) -> str | None:
        """Why the view's run stays offline, or None if it goes online."""
        if self.mode == "offline":
            return "as asked"
        if self.user_mode in ("offline", "dryrun"):
            return "set by WANDB_MODE or `wandb offline`; undo that to sync"
        if view.private and self.mode == "auto":
            return OWN_FILE
        return server().obstacle

    def has_written(self, view: View) -> bool:
        return self._receipt(view) in self._receipts(view)

    def new_id(self, view: View, *, is_used: bool) -> str:
        """Return the view's id, with a random suffix if another revision was logged under it."""
        revisions = {receipt.split()[-1] for receipt in self._receipts(view)}
        return _with_new_suffix(view.id) if is_used or revisions - {view.revision} else view.id

    def open(self, view: View, run_id: str, *, resume: bool) -> tuple[wandb.Run, str | None]:
        """Start a run, or resume one. Return it, and why it is offline, or None if it is online."""
        if (obstacle := self.obstacle(view)) is None:
            try:
                return self._open_online(view, run_id, resume), None
            except Exception as error:  # W&B's errors share no base class
                obstacle = self._note_failure(view, error)
        return self._init(view, run_id, "offline"), obstacle

    def log_epochs(self, run: wandb.Run, epochs: list[dict[str, float]], first: int) -> None:
        """Log each epoch from `first` on at its own step. W&B ignores a step that a run has."""
        for step, epoch in enumerate(epochs[first:], first):
            run.log(dict(epoch), step=step, commit=True)

    def close(self, run: wandb.Run, view: View, obstacle: str | None, n_logged: int) -> str | None:
        """Complete a run that has `n_logged` epochs, and return why it is offline, or None."""
        run_id = run.id
        try:
            self._complete(run, view, n_logged)
        except Exception as error:
            if obstacle is not None:
                raise
            self._complete(self._init(view, run_id, "offline"), view, 0)
            return self._note_failure(view, error)
        if obstacle is None:
            server().note(success=True)
        return obstacle

    def write(self, view: View, run_id: str, *, resume: bool) -> str | None:
        """Write a whole run, and return why it is offline, or None if it was sent."""
        run, obstacle = self.open(view, run_id, resume=resume)
        return self.close(run, view, obstacle, 0)

    def _open_online(self, view: View, run_id: str, resume: bool) -> wandb.Run:
        """Use a new id if W&B refuses this one."""
        # W&B takes its whole init_timeout to refuse a deleted id, and runs are deleted in bulk.
        if server().has_deleted_runs and not resume:
            run_id = _with_new_suffix(run_id)
        try:
            return self._init(view, run_id, "online", "allow" if resume else "never")
        except wandb.Error as error:
            # W&B has no error class for a deleted id or for a used one.
            if re.search("previously created and deleted|HTTP 409", str(error)):
                server().has_deleted_runs = True
            elif "already exists" not in str(error):
                raise
            return self._init(view, _with_new_suffix(run_id), "online")

    def _init(
        self,
        view: View,
        run_id: str,
        mode: Literal["online", "offline"],
        resume: Literal["allow", "never"] | None = None,
    ) -> wandb.Run:
        if not self.folder.exists():
            write_text(self.folder / ".gitignore", "*\n")
        # Remove earlier local copies, which `wandb sync` would send as duplicates.
        for copy in self.folder.glob(f"*run-*-{view.id}*"):
            shutil.rmtree(copy)
        with _restart_on_failure():
            run = wandb.init(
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
                dir=self.folder.parent,
                reinit="create_new",  # never into a run that the caller has open
                settings=wandb.Settings(**SETTINGS),
            )
            for curves in ("train_*", "val_*", "penalty/*"):
                run.define_metric(curves, step_metric="epoch")
        return run

    def _complete(self, run: wandb.Run, view: View, n_logged: int) -> None:
        run_dir = Path(run.dir).parent
        # W&B copies each table and artifact, by default to the home folder, and an offline run
        # never removes the copies.
        with _restart_on_failure(), environment_variable("WANDB_DATA_DIR", str(run_dir)), run:
            attachments = view.read_attachments()
            run.config.update(view.config, allow_val_change=True)
            self.log_epochs(run, view.history, n_logged)
            run.log(view.metrics | {name: _table(f) for name, f in attachments.tables.items()})
            if attachments.model_file is not None:
                artifact = wandb.Artifact(f"model-{view.id}", type="model", description=view.name)
                artifact.add_file(str(attachments.model_file), name="model.json", skip_cache=True)
                run.log_artifact(artifact)
            run.summary.update(view.metrics | {"revision": view.revision})
        write_text(run_dir / RECEIPT, self._receipt(view))

    def _note_failure(self, view: View, error: Exception) -> str:
        log.warning("W&B: could not send %s: %s", view.name, error)
        server().note(success=False)
        return "sending failed"

    def _receipt(self, view: View) -> str:
        return f"{self.entity or ''}/{self.project} {view.revision}\n"

    def _receipts(self, view: View) -> list[str]:
        files = self.folder.glob(f"*run-*-{view.id}*/{RECEIPT}")
        return [file.read_text(encoding="utf-8") for file in files]


@dataclass
class Outcome:
    folder: Path
    problems: list[str]
    n_sent: int = 0
    n_present: int = 0  # on the server already
    n_offline: int = 0
    obstacles: set[str] = field(default_factory=set)  # why runs are offline


def upload_results(results_dir: Path, logger: Mapping[str, Any]) -> Outcome | None:
    """Send the records and tables that W&B lacks. Return None if W&B's own mode is `disabled`."""
    records, problems = read_records(results_dir)
    if not records and not problems:
        raise InputError(f"no records in '{results_dir}'; give the results_dir of a sweep")
    views = [fit_view(record, results_dir) for record in records]
    if tables := tables_view(results_dir):
        views.append(tables)
    with without_error_reporting():
        writer = Writer(results_dir, logger)
        if writer.user_mode == "disabled":
            return None
        outcome = Outcome(writer.folder, problems)
        _upload(writer, views, outcome)
    return outcome


def _upload(writer: Writer, views: list[View], outcome: Outcome) -> None:
    on_server = {}
    if any(writer.obstacle(view) is None for view in views):
        on_server = server().revisions(writer.project, writer.entity)
    ids = {(run_id.partition("-")[0], revision): run_id for run_id, revision in on_server.items()}

    for view in tqdm(views, unit="run", leave=False, delay=1, disable=None):
        if (view.id, view.revision) in ids:
            outcome.n_present += 1
            continue
        obstacle = writer.obstacle(view)
        if obstacle is not None and writer.mode == "online":
            raise InputError(f"cannot upload ({obstacle}); check `wandb login` and WANDB_MODE")
        if obstacle is None or not writer.has_written(view):
            unfinished = ids.get((view.id, None))
            run_id = unfinished or writer.new_id(view, is_used=view.id in on_server)
            obstacle = writer.write(view, run_id, resume=unfinished is not None)
        if obstacle is None:
            outcome.n_sent += 1
        else:
            outcome.n_offline += 1
            outcome.obstacles.add(obstacle)


def _local_folder(results_dir: Path) -> Path:
    """RESULTS_DIR/wandb, or a folder in the user's cache if the results are read-only or in git."""
    folder = results_dir / "wandb"
    if folder.exists():
        is_usable = os.access(folder, os.W_OK)
    else:
        is_usable = os.access(results_dir, os.W_OK) and not _is_committed(results_dir)
    if is_usable:
        return folder
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "nsdt" / f"{results_dir.name}-{digest(bytes(results_dir))[:8]}" / "wandb"


def _is_committed(results_dir: Path) -> bool:
    if not shutil.which("git"):
        return False
    command = ["git", "ls-files", "runs", "tables"]
    return bool(subprocess.run(command, cwd=results_dir, capture_output=True, check=False).stdout)


def _with_new_suffix(run_id: str) -> str:
    return f"{run_id.partition('-')[0]}-{secrets.token_hex(4)}"


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def _table(frame: pd.DataFrame) -> wandb.Table:
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return wandb.Table(columns=list(frame.columns), data=rows)


@contextmanager
def _restart_on_failure() -> Iterator[None]:
    """Restart W&B's service after an error: it may have died, or still hold the run's id."""
    try:
        yield
    except Exception:
        with suppress(Exception, SystemExit):  # teardown exits if the service did
            wandb.teardown()
        raise
