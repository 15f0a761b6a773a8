"""How many runs a sweep does at once."""

import inspect
from dataclasses import dataclass

from hydra.utils import get_object
from omegaconf import DictConfig

from nsdt.errors import InputError
from nsdt.experiments.plan import Run

JOBLIB, LOCAL, SLURM = "JoblibLauncher", "LocalLauncher", "SlurmLauncher"

# Every worker uses the first visible GPU, and keeps its own CUDA context and model in its memory.
MAX_GPU_WORKERS = 4


@dataclass(frozen=True)
class Group:
    runs: list[Run]
    n_workers: int


def launcher_name(launcher: DictConfig) -> str:
    return launcher._target_.rpartition(".")[2]


def assign_workers(launcher: DictConfig, runs: list[Run]) -> list[Group]:
    """Divide the runs into groups to launch one after another, each with its number of workers.

    Unless the user sets a number, local workers fill the cores, but only a few share a GPU.
    """
    if not runs:
        return []
    name = launcher_name(launcher)
    if name == SLURM:
        return [Group(runs, launcher.array_parallelism)]
    if name == JOBLIB and launcher.n_jobs >= 1:
        return [Group(runs, launcher.n_jobs)]
    if name not in (JOBLIB, LOCAL):
        return [Group(runs, 1)]

    from joblib import cpu_count

    n_workers = max(1, cpu_count() // max(run.job.threads for run in runs))
    hides_gpus = name == LOCAL and not launcher.gpus_per_node
    if n_workers <= MAX_GPU_WORKERS or hides_gpus:
        return [Group(runs, n_workers)]
    on_cpu, on_gpu = Group([], n_workers), Group([], MAX_GPU_WORKERS)
    for run in runs:
        group = on_gpu if _uses_gpu(run) else on_cpu
        group.runs.append(run)
    return [group for group in (on_cpu, on_gpu) if group.runs]


def _uses_gpu(run: Run) -> bool:
    accelerator = run.settings.get("accelerator") or run.job.accelerator
    if accelerator == "cpu":
        return False

    from nsdt.models.training.devices import choose_device

    try:
        if choose_device(accelerator) == "cpu":
            return False
        model_class = get_object(run.settings["_target_"])
    except (ImportError, InputError):  # the run itself will report this
        return False
    return "accelerator" in inspect.signature(model_class).parameters
