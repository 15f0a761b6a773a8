"""Sending a folder's records and tables to W&B, skipping what is there already."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tqdm import tqdm

from nsdt.errors import InputError
from nsdt.experiments.wandb.identity import without_suffix
from nsdt.experiments.wandb.server import server, without_error_reporting
from nsdt.experiments.wandb.views import fit_view, tables_view
from nsdt.experiments.wandb.writer import Writer
from nsdt.records.store import read_records


@dataclass
class Outcome:
    folder: Path
    problems: list[str]
    n_sent: int = 0
    n_present: int = 0  # on the server already
    n_offline: int = 0
    obstacles: set[str] = field(default_factory=set)  # why runs are offline


def upload_results(results_dir: Path, logger: Mapping[str, Any]) -> Outcome | None:
    """Bring W&B up to date with the folder. Return None if W&B's own mode is `disabled`."""
    with without_error_reporting():
        return _upload(results_dir, logger)


def _upload(results_dir: Path, logger: Mapping[str, Any]) -> Outcome | None:
    records, problems = read_records(results_dir)
    if not records and not problems:
        raise InputError(f"no records in '{results_dir}'; give the results_dir of a sweep")
    writer = Writer(results_dir, logger)
    if writer.disabled:
        return None
    views = [fit_view(record, results_dir) for record in records]
    if tables := tables_view(results_dir):
        views.append(tables)

    on_server = {}
    if any(writer.obstacle(view) is None for view in views):
        on_server = server().finished_revisions(writer.project, writer.entity)
    present = {(without_suffix(run_id), revision) for run_id, revision in on_server.items()}

    outcome = Outcome(writer.folder.path, problems)
    for view in tqdm(views, unit="run", leave=False, delay=1, disable=None):
        if (view.id, view.revision) in present:
            outcome.n_present += 1
            continue
        obstacle = writer.obstacle(view)
        if obstacle is not None and writer.mode == "online":
            raise InputError(f"cannot upload ({obstacle}); check `wandb login` and WANDB_MODE")
        if obstacle is None or not writer.has_written(view):
            obstacle = writer.write(view, id_is_used=view.id in on_server)
        if obstacle is None:
            outcome.n_sent += 1
        else:
            outcome.n_offline += 1
            outcome.obstacles.add(obstacle)
    return outcome
