"""A grid sweep that launches only the runs without a record, the cheap ones first."""

import itertools
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import joblib
from hydra.core.config_loader import ConfigLoader
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig, OmegaConf, open_dict

from nsdt.errors import InputError
from nsdt.experiments.config import RESUMING_SWEEPER, read_config_file, read_job
from nsdt.experiments.job import Job, Skip, flatten
from nsdt.experiments.messages import other_code_warning, skip_notice
from nsdt.experiments.plan import Run, load_dataset, plan_runs
from nsdt.experiments.runner import ALL_SKIPPED, RunError, finished_record, first_line
from nsdt.experiments.sweep.progress import Progress
from nsdt.experiments.sweep.slurm import SlurmDispatcher

JOBLIB, LOCAL, SLURM = "JoblibLauncher", "LocalLauncher", "SlurmLauncher"
# Every worker uses the first visible GPU, and keeps its own CUDA context and model in its memory.
MAX_GPU_WORKERS = 4
# Composing a config is slow. These keys choose no config file, so jobs that differ only in them
# share one composed config.
SEED_KEYS = ("seed", "fold", "noise_seed")


@dataclass
class Plan:
    """The distinct runs of a sweep. The mappings are by each run's `record_path`."""

    runs: list[Run] = field(default_factory=list)
    commands: dict[Path, list[str]] = field(default_factory=dict)  # the job's overrides
    launchers: dict[Path, str] = field(default_factory=dict)  # its hydra.launcher, as YAML
    missing_datasets: set[str] = field(default_factory=set)


def sweep(
    context: HydraContext,
    config: DictConfig,
    task: TaskFunction,
    arguments: list[str],
    max_batch_size: int | None,
) -> None:
    """Run each unfinished run as one job of its launcher. Raise RunError if any fail."""
    if max_batch_size is not None and max_batch_size < 1:
        raise InputError(f"hydra.sweeper.max_batch_size={max_batch_size}: use 1 or more, or null")
    plan = _plan(context.config_loader, config, arguments)
    if not plan.runs and not plan.missing_datasets:
        raise RunError(ALL_SKIPPED)
    progress = _read_progress(plan.runs)
    groups = _group_runs(plan, progress)
    if groups:
        progress.n_workers = groups[0].n_workers
    print(f"{len(plan.runs)} run{'s' * (len(plan.runs) != 1)}: {progress.status()}", flush=True)

    for group in groups:
        progress.n_workers = group.n_workers
        name, batch_size = _launcher_name(group.launcher), max_batch_size or len(group.runs)
        if name == JOBLIB:
            group.launcher.n_jobs = group.n_workers
            group.launcher.batch_size = "1"  # automatic batches leave workers idle
        elif name == LOCAL:  # it starts all the jobs of a batch at once
            batch_size = min(batch_size, group.n_workers)
        with open_dict(config.hydra):
            del config.hydra.launcher
            config.hydra.launcher = group.launcher
        launcher = Plugins.instance().instantiate_launcher(context, task, config)
        dispatcher: Dispatcher | SlurmDispatcher = Dispatcher(launcher, plan.commands, progress)
        if name == SLURM:
            dispatcher = SlurmDispatcher(launcher, group.launcher, plan.commands, progress)
        with progress.watching():
            for start in range(0, len(group.runs), batch_size):
                dispatcher.launch(group.runs[start : start + batch_size])

    failures = []
    if progress.n_failed:
        failures.append(f"{progress.n_failed} of {len(plan.runs)} runs failed")
    if plan.missing_datasets:
        failures.append(f"{len(plan.missing_datasets)} of the datasets could not be loaded")
    if failures:
        raise RunError(f"{', and '.join(failures)}; the same command tries only those again")


def _plan(loader: ConfigLoader, config: DictConfig, arguments: list[str]) -> Plan:
    plan, notices = Plan(), set()
    for overrides, job, launcher in _jobs(loader, config, arguments):
        dataset = json.dumps(job.dataset)
        if dataset in plan.missing_datasets:
            continue
        try:
            load_dataset(job)
        except InputError as error:
            plan.missing_datasets.add(dataset)
            print(f"error: leaving out {job.dataset_name}: {error}", file=sys.stderr)
            continue
        try:
            runs = plan_runs(job)
        except Skip as reason:
            notices.add(skip_notice(job, reason))
            continue
        for run in runs:
            if run.record_path not in plan.commands:
                plan.runs.append(run)
                plan.commands[run.record_path] = [*overrides, f"only={run.fit.name}"]
                plan.launchers[run.record_path] = launcher
    for notice in sorted(notices):
        print(notice)
    return plan


def _read_progress(runs: list[Run]) -> Progress:
    """Find which runs have a record, and warn of records with another source hash."""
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


def _jobs(
    loader: ConfigLoader, sweep_config: DictConfig, arguments: list[str]
) -> Iterator[tuple[list[str], Job, str]]:
    """Yield each job's overrides, the job, and the config of its launcher as YAML."""
    composed: dict[tuple[str, ...], tuple[DictConfig, str]] = {}
    for overrides, preset_sets_values in _grid(loader, sweep_config, arguments):
        seeds = [item for item in overrides if _key(item) in SEED_KEYS]
        others = [item for item in overrides if item not in seeds]
        if not preset_sets_values:
            others = [item for item in others if _key(item) != "experiment"]

        # Jobs that share a config must set the same keys, or one would inherit another's value.
        cache_key = (*others, *sorted(map(_key, seeds)))
        if cache_key not in composed:
            config = loader.load_sweep_config(sweep_config, others)
            HydraConfig.instance().set_config(config)
            composed[cache_key] = config, OmegaConf.to_yaml(config.hydra.launcher, resolve=True)
        config, launcher = composed[cache_key]
        for item in seeds:
            OmegaConf.update(config, _key(item), _value(item))
        HydraConfig.instance().set_config(config)  # for ${hydra:...} in a user's config
        yield overrides, read_job(config, config.hydra), launcher


def _grid(
    loader: ConfigLoader, sweep_config: DictConfig, arguments: list[str]
) -> Iterator[tuple[list[str], bool]]:
    """Yield each job's overrides, and whether its preset sets anything but a grid."""
    parser = OverridesParser.create(config_loader=loader)
    command_line = parser.parse_overrides(arguments)
    presets = [item for item in command_line if item.key_or_group == "experiment"]
    for preset in _combinations(presets):  # ["experiment=table2"], or [] without a preset
        config = loader.load_sweep_config(sweep_config, preset) if preset else sweep_config
        if config.hydra.sweeper._target_ != RESUMING_SWEEPER:
            raise InputError(f"{preset[0]} chooses another sweeper; run it on its own")
        params = [f"{key}={values}" for key, values in (config.hydra.sweeper.params or {}).items()]
        sets_values = not preset or _sets_values(preset[0].partition("=")[2])
        in_order = parser.parse_overrides(params) + command_line + parser.parse_overrides(preset)
        for overrides in _combinations(in_order):
            yield overrides, sets_values


def _combinations(overrides: list[Override]) -> list[list[str]]:
    """The Cartesian product of the values. Of two overrides of one key, the later one counts."""
    choices = {}
    for override in overrides:
        key = override.get_key_element()
        if not override.is_sweep_override():
            values = [override.get_value_element_as_str()]
        elif override.is_discrete_sweep():
            values = list(override.sweep_string_iterator())
        else:
            raise InputError(f"{override.input_line} is not a grid; list values, or use range()")
        choices[key] = [f"{key}={value}" for value in values]
    return [list(combination) for combination in itertools.product(*choices.values())]


def _sets_values(preset: str) -> bool:
    content = read_config_file(f"experiment/{preset}") or {}
    grid_keys = ("hydra.mode", "hydra.sweeper.params.")
    return not content or not all(key.startswith(grid_keys) for key, _ in flatten(content))


def _key(override: str) -> str:
    return override.partition("=")[0]


@cache
def _value(override: str) -> Any:
    return OverridesParser.create().parse_override(override).value()


@dataclass(frozen=True)
class Group:
    """Runs that one launcher does together."""

    runs: list[Run]
    launcher: DictConfig
    n_workers: int


def _group_runs(plan: Plan, progress: Progress) -> list[Group]:
    """Divide the unfinished runs into groups to launch one after another."""
    by_launcher = defaultdict(list)
    # A run that was cut short may have been killed for memory, so it goes last.
    for run in sorted(
        progress.waiting.values(),
        key=lambda run: (run.work_dir.exists(), progress.expected_seconds(run)),
    ):
        by_launcher[plan.launchers[run.record_path]].append(run)
    groups = []
    for text, runs in by_launcher.items():
        launcher = DictConfig(OmegaConf.create(text))
        groups += [Group(some, launcher, n) for some, n in _assign_workers(launcher, runs) if some]
    return groups


def _assign_workers(launcher: DictConfig, runs: list[Run]) -> list[tuple[list[Run], int]]:
    """Unless the user sets a number, local workers fill the cores, but only a few share a GPU."""
    name = _launcher_name(launcher)
    if name == SLURM:
        return [(runs, launcher.array_parallelism)]
    if name == JOBLIB and launcher.n_jobs >= 1:
        return [(runs, launcher.n_jobs)]
    if name not in (JOBLIB, LOCAL):
        return [(runs, 1)]

    n_workers = max(1, joblib.cpu_count() // max(run.job.threads for run in runs))
    hides_gpus = name == LOCAL and not launcher.gpus_per_node
    if n_workers <= MAX_GPU_WORKERS or hides_gpus:
        return [(runs, n_workers)]
    on_cpu = [run for run in runs if not _uses_gpu(run)]
    return [(on_cpu, n_workers), (list(filter(_uses_gpu, runs)), MAX_GPU_WORKERS)]


def _launcher_name(launcher: DictConfig) -> str:
    return launcher._target_.rpartition(".")[2]


def _uses_gpu(run: Run) -> bool:
    accelerator = run.settings.get("accelerator") or run.job.accelerator
    try:
        if accelerator == "cpu" or "accelerator" not in run.job.estimator().get_params():
            return False
        from nsdt.models.training.devices import choose_device  # which imports torch

        return choose_device(accelerator) != "cpu"
    except InputError:  # the run itself will report this
        return False


@dataclass
class Dispatcher:
    """Gives runs to a Hydra launcher, and carries on when one of its processes is killed."""

    launcher: Launcher
    commands: dict[Path, list[str]]  # each run's overrides, by its record's path
    progress: Progress

    def launch(self, runs: list[Run]) -> None:
        """Return when each of the runs has finished or failed."""
        commands = [self.commands[run.record_path] for run in runs]
        try:
            results = self.launcher.launch(commands, self.progress.number_jobs(len(runs)))
        except Exception as error:  # the launcher raises when a job is killed
            self._recover(runs, error)
            return
        self.progress.poll()
        for run, result in zip(runs, results, strict=True):
            if self.progress.is_waiting(run):  # it left neither a record nor a failure log
                try:
                    result.return_value  # noqa: B018  (raises what the job raised)
                    message = f"{run}: its job left no record at {run.record_path}"
                except Exception as error:
                    message = str(error)
                self.progress.fail(run, message)

    def _recover(self, runs: list[Run], error: Exception) -> None:
        self.progress.poll()
        cause = first_line(error)
        unfinished = [run for run in runs if self.progress.is_waiting(run)]
        started = [run for run in unfinished if run.work_dir.exists()]
        not_started = [run for run in unfinished if not run.work_dir.exists()]
        if not_started and not started:
            raise RunError(f"the launcher stopped ({cause}); the same command resumes") from error
        if len(runs) == 1:
            self.progress.fail(
                runs[0], f"{runs[0]}: its process died, perhaps for lack of memory ({cause})"
            )
            return
        print("a process died; the runs that were cut short are tried last, alone", file=sys.stderr)
        if not_started:
            self.launch(not_started)
        for run in started:
            self.launch([run])
