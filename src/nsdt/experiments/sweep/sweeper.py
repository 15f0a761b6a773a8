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
from nsdt.experiments.sweep.launching import Dispatcher
from nsdt.experiments.sweep.progress import Progress
from nsdt.experiments.sweep.slurm import SlurmDispatcher
from nsdt.experiments.sweep.workers import JOBLIB, LOCAL, SLURM, assign_workers, launcher_name


def sweep(
    context: HydraContext,
    config: DictConfig,
    task: TaskFunction,
    arguments: list[str],
    max_batch_size: int | None,
) -> None:
    """Run each unfinished run as one job of the configured launcher. Raise RunError if any fail."""
    if max_batch_size is not None and max_batch_size < 1:
        raise InputError(f"hydra.sweeper.max_batch_size={max_batch_size}: use 1 or more, or null")
    runs, commands, n_missing_datasets = _plan(context, config, arguments)
    progress = _read_progress(runs)
    # A run that was cut short may have been killed for memory: it must not block the others.
    unfinished = sorted(
        progress.waiting.values(),
        key=lambda run: (run.work_dir.exists(), progress.expected_seconds(run)),
    )
    groups = assign_workers(config.hydra.launcher, unfinished)
    if groups:
        progress.n_workers = groups[0].n_workers
    print(f"{len(runs)} {'run' if len(runs) == 1 else 'runs'}: {progress.status()}", flush=True)

    name = launcher_name(config.hydra.launcher)
    for group in groups:
        progress.n_workers = group.n_workers
        batch_size = max_batch_size or len(group.runs)
        if name == JOBLIB:
            config.hydra.launcher.n_jobs = group.n_workers
            config.hydra.launcher.batch_size = "1"  # or one worker gets several runs, and one none
        elif name == LOCAL:  # it starts all the jobs of a batch at once
            batch_size = min(batch_size, group.n_workers)
        launcher = Plugins.instance().instantiate_launcher(context, task, config)
        dispatcher: Dispatcher | SlurmDispatcher
        if name == SLURM:
            dispatcher = SlurmDispatcher(launcher, config.hydra.launcher, commands, progress)
        else:
            dispatcher = Dispatcher(launcher, commands, progress)
        with progress.watching():
            for start in range(0, len(group.runs), batch_size):
                dispatcher.launch(group.runs[start : start + batch_size])

    failures = []
    if progress.n_failed:
        failures.append(f"{progress.n_failed} of {len(runs)} runs failed")
    if n_missing_datasets:
        failures.append(f"{n_missing_datasets} of the datasets could not be loaded")
    if failures:
        raise RunError(f"{', and '.join(failures)}; the same command tries only those again")


def _plan(
    context: HydraContext, config: DictConfig, arguments: list[str]
) -> tuple[list[Run], dict[Path, list[str]], int]:
    """Return the distinct runs, the overrides of each, and how many datasets failed to load."""
    runs: list[Run] = []
    commands: dict[Path, list[str]] = {}
    missing_datasets: set[str] = set()
    notices: set[str] = set()
    for overrides, job, preset_config in sweep_jobs(context.config_loader, config, arguments):
        dataset = json.dumps(job.dataset)
        if dataset in missing_datasets:
            continue
        try:
            load_dataset(job)
        except InputError as error:
            missing_datasets.add(dataset)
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
    return runs, commands, len(missing_datasets)


def _read_progress(runs: list[Run]) -> Progress:
    """Find which runs have a record, and warn of records that other code made."""
    progress = Progress()
    n_stale = 0
    for run in runs:
        record = finished_record(run)
        progress.add(run, record)
        if record is not None and record.environment.source_hash != run.source_hash:
            n_stale += 1
    if n_stale:
        print(other_code_warning(n_stale), file=sys.stderr)
    return progress
