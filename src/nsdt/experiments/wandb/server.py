"""Whether this process can reach W&B, and what a project there already holds."""

import functools
import os
from contextlib import AbstractContextManager

import wandb

from nsdt.experiments.variables import environment_variable

PROBE_SECONDS = 4
LISTING_SECONDS = 30
MAX_FAILURES = 3


class Server:
    """What this process has learned of W&B's server."""

    def __init__(self) -> None:
        self.obstacle = _probe()  # why runs stay offline, or None
        self.has_deleted_runs = False
        self._n_failures = 0

    def note(self, *, success: bool) -> None:
        """Give up on a server that keeps failing, rather than wait for it after every fit."""
        self._n_failures = 0 if success else self._n_failures + 1
        if self._n_failures >= MAX_FAILURES:
            self.obstacle = f"{MAX_FAILURES} runs in a row failed online"

    def finished_revisions(self, project: str, entity: str | None) -> dict[str, str | None]:
        """Map the id of each finished run of the project to the revision that it shows."""
        path = f"{entity}/{project}" if entity else project
        try:
            api = wandb.Api(timeout=LISTING_SECONDS)
            runs = api.runs(path, filters={"state": "finished"}, per_page=200, lazy=False)
            return {run.id: run.summary_metrics.get("revision") for run in runs}
        except ValueError:  # no such project yet
            return {}
        except Exception as error:  # W&B's errors share no base class
            self.obstacle = f"cannot list the runs of {path}: {_first_line(error)}"
            return {}


@functools.cache
def server() -> Server:
    return Server()


def without_error_reporting() -> AbstractContextManager[None]:
    """Turn off W&B's reports on itself, which even offline runs send, unless the user set them."""
    name = "WANDB_ERROR_REPORTING"
    return environment_variable(name, os.environ.get(name, "false"))


def user_mode() -> str:
    """W&B's own mode, from WANDB_MODE or from `wandb offline` and `wandb disabled`."""
    return wandb.setup(wandb.Settings(silent=True)).settings.mode


def _probe() -> str | None:
    try:
        if not wandb.login(prompt=False, verify=False):
            return "not logged in"
        wandb.Api(timeout=PROBE_SECONDS)  # asks the server whose key this is
    except wandb.Error as error:
        return _first_line(error)
    return None


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
