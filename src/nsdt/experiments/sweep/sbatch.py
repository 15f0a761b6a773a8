"""Submitting jobs to SLURM without waiting for them, and explaining a refusal."""

import re
import shutil
from pathlib import Path
from typing import Any

from hydra.core.singleton import Singleton
from hydra.plugins.launcher import Launcher
from omegaconf import DictConfig, OmegaConf

from nsdt.experiments.runner import RunError

# What sbatch says of a refused job, or squeue of one that can never start, and what to do about
# it. The first match counts.
REMEDIES = {
    r"unable to contact|socket timed out": "try again when SLURM answers",
    r"MaxSubmit|job array": "submit fewer at a time, with hydra.sweeper.max_batch_size",
    r"MaxWall|time limit is|PartitionTimeLimit": "lower hydra.launcher.timeout_min",
    r"invalid account|AccountNotAllowed": "change hydra.launcher.account",
    r"invalid qos|QOSNotAllowed": "change hydra.launcher.qos",
    r"gres|gpu": "change hydra.launcher.gpus_per_node (null for no GPU)",
    r"memory|MaxMem": "lower hydra.launcher.mem_gb",
    r"cpu count|processors|MaxCpu": "lower threads or hydra.launcher.cpus_per_task",
    r"invalid feature": "change hydra.launcher.constraint",
    r"node configuration|PartitionConfig": (
        "change hydra.launcher.partition, or lower threads or hydra.launcher.timeout_min, "
        ".mem_gb or .gpus_per_node"
    ),
    r"partition": "change hydra.launcher.partition (sinfo lists them)",
}


def submit(
    launcher: Launcher, settings: DictConfig, commands: list[list[str]], first_number: int
) -> list[str]:
    """Submit one job for each list of overrides, and return the jobs' ids.

    `launcher.launch` would submit the same jobs, but it keeps their ids to itself and then waits
    on `sacct`, which many clusters lack. So this gives the launcher to submitit directly.
    """
    import submitit
    from submitit.core.utils import FailedJobError

    if not shutil.which("srun"):
        raise RunError("SLURM is not installed here; use a login node, or hydra/launcher=joblib")
    options: Any = OmegaConf.to_container(settings, resolve=True)
    del options["_target_"]
    executor = submitit.AutoExecutor(
        options.pop("submitit_folder"),
        cluster="slurm",
        slurm_max_num_timeout=options.pop("max_num_timeout"),
    )
    executor.update_parameters(**{_submitit_name(key): value for key, value in options.items()})
    calls = [
        (overrides, "hydra.sweep.dir", number, f"job_id_for_{number}", Singleton.get_state())
        for number, overrides in enumerate(commands, start=first_number)
    ]
    run_one_job: Any = launcher
    try:
        jobs = executor.map_array(run_one_job, *zip(*calls, strict=True))
    except FailedJobError as error:
        cause = "; ".join(line.removeprefix("sbatch: error: ") for line in str(error).splitlines())
        raise RunError(f"SLURM refused the jobs ({cause}); {remedy(cause)}") from None
    return [job.job_id for job in jobs]


def log_folder(settings: DictConfig, job_id: str) -> Path:
    """Where a job's output is, if it started."""
    return Path(settings.submitit_folder.replace("%j", job_id))


def remedy(complaint: str) -> str:
    """What to change, given SLURM's reason for not running a job.

    >>> remedy("Batch job submission failed: Invalid account or account/partition combination")
    'change hydra.launcher.account'
    """
    # A name that the user chose, as in "invalid partition specified: gpu", is not a reason.
    complaint = re.sub(r"specified: \S+", "", complaint)
    for pattern, advice in REMEDIES.items():
        if re.search(pattern, complaint, re.IGNORECASE):
            return advice
    return "change the keys of hydra.launcher, which `--cfg hydra -p hydra.launcher` lists"


def _submitit_name(key: str) -> str:
    """submitit wants a prefix on the options that only SLURM has."""
    from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf

    return key if hasattr(BaseQueueConf, key) else f"slurm_{key}"
