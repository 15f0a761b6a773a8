"""A grid sweep that launches only the runs without a record, the cheap ones first."""

import json
import sys
from pathlib import Path

from hydra.core.plugins import Plugins
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig

from nsdt.errors import InputError
from nsdt.experiments.job import Skip
from nsdt.experiments.plan import Run, load_dataset, plan_runs
from nsdt.experiments.runner import RunError, finished_record
from nsdt.experiments.summary import other_code_warning, skip_notice
from nsdt.experiments.sweep.grid import sweep_jobs
from nsdt.experiments.sweep.launching import Dispatcher, share_cores
from nsdt.experiments.sweep.progress import Progress


def sweep(context: HydraContext, config: DictConfig, task: TaskFunction) -> None:
    """Make each unfinished run one job of the configured launcher."""
    runs, commands, n_missing = _plan(context, config)
    threads = max((run.job.threads for run in runs), default=1)
    progress = _take_stock(runs, n_workers=share_cores(config.hydra.launcher, threads))
    print(f"{len(runs)} {'run' if len(runs) == 1 else 'runs'}: {progress.status()}", flush=True)

    # A run that was cut short may have been killed for memory: it must not block the others.
    waiting = sorted(
        progress.waiting.values(),
        key=lambda run: (run.work_dir.exists(), progress.expected_seconds(run)),
    )
    if waiting:
        launcher = Plugins.instance().instantiate_launcher(context, task, config)
        with progress.watching():
            Dispatcher(launcher, commands, progress).launch_all(waiting)

    faults = [f"{progress.n_failed} of {len(runs)} runs failed"] * bool(progress.n_failed)
    faults += [f"{n_missing} of the datasets could not be loaded"] * bool(n_missing)
    if faults:
        raise RunError(f"{', and '.join(faults)}; the same command tries only those again")


def _plan(
    context: HydraContext, config: DictConfig
) -> tuple[list[Run], dict[Path, list[str]], int]:
    """Return the distinct runs, the overrides of each, and how many datasets cannot be had."""
    runs: list[Run] = []
    commands: dict[Path, list[str]] = {}
    missing: set[str] = set()
    notices: set[str] = set()
    for overrides, job, preset_config in sweep_jobs(context.config_loader, config):
        if (source := json.dumps(job.dataset)) in missing:
            continue
        try:
            load_dataset(job)
        except InputError as error:
            missing.add(source)
            print(f"error: leaving out {job.dataset_name}: {error}", file=sys.stderr)
            continue
        try:
            planned = plan_runs(job, preset_config)
        except Skip as reason:
            notices.add(skip_notice(job, reason))
            continue
        for run in planned:
            if run.record_path not in commands:
                commands[run.record_path] = [*overrides, f"only={run.fit.name}"]
                runs.append(run)
    for notice in sorted(notices):
        print(notice)
    return runs, commands, len(missing)


def _take_stock(runs: list[Run], n_workers: int) -> Progress:
    progress = Progress(n_workers=n_workers)
    n_stale = 0
    for run in runs:
        record = finished_record(run)
        progress.add(run, record)
        n_stale += record is not None and record.environment.source_hash != run.source_hash
    if n_stale:
        print(other_code_warning(n_stale), file=sys.stderr)
    return progress
