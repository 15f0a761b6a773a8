"""Running a sweep on SLURM: each run is submitted once, and followed until its job ends.

It asks `squeue`, since `sacct` needs a database of accounts that many clusters lack.
"""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock
from hydra.core.singleton import Singleton
from hydra.plugins.launcher import Launcher
from omegaconf import DictConfig, OmegaConf

from nsdt.atomic import write_text
from nsdt.experiments.plan import Run
from nsdt.experiments.runner import RunError
from nsdt.experiments.sweep.progress import POLL_SECONDS, Progress

QUEUE_POLL_SECONDS = 10.0
SHARED_DISK_SECONDS = 60.0  # a file that a node wrote may take this long to show here
STOPPING_SECONDS = 60.0  # by default SLURM kills a cancelled job after 30 s
# By default SLURM accepts a job that exceeds a limit, and leaves it pending for ever.
NEVER_STARTS = {"PartitionTimeLimit", "PartitionConfig", "QOSMaxWallDurationPerJobLimit"}
TIMEOUT_SECONDS = 120
ENDED_STATES = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}
REMEDY = (
    "check hydra.launcher.partition, .account, .gpus_per_node (null for no GPU), .mem_gb and "
    ".timeout_min, or submit fewer at a time with hydra.sweeper.max_batch_size; "
    "`--cfg hydra -p hydra.launcher` lists all the keys"
)


class QueueError(Exception):
    """squeue did not answer, so nothing is known about the jobs."""


@dataclass(frozen=True)
class JobStatus:
    state: str | None = None  # None if SLURM no longer lists the job
    reason: str = ""  # why it is pending

    @property
    def has_ended(self) -> bool:
        return self.state is None or self.state in ENDED_STATES


@dataclass
class SlurmDispatcher:
    launcher: Launcher
    settings: DictConfig  # hydra.launcher
    commands: dict[Path, list[str]]  # each run's overrides, by its record's path
    progress: Progress
    _warnings: set[str] = field(default_factory=set)

    def launch(self, runs: list[Run]) -> None:
        """Return when each of the runs has finished, failed or lost its job."""
        lock = runs[0].job.results_dir / ".work" / "slurm.lock"
        lock.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock):  # keeps two simultaneous sweeps from submitting the same runs
            jobs = self._find_queued(runs)
            self.progress.poll()  # a job may have finished since the sweep was planned
            queued = {run.record_path for run in jobs.values()}
            new = [r for r in runs if self.progress.is_waiting(r) and r.record_path not in queued]
            if new:
                jobs |= self._submit(new)
        self._wait(jobs)
        for run in runs:
            _job_id_file(run).unlink(missing_ok=True)

    def _find_queued(self, runs: list[Run]) -> dict[str, Run]:
        """The runs that an earlier command submitted and SLURM still holds, by job id."""
        submitted = {}
        for run in runs:
            if _job_id_file(run).exists():
                submitted[_job_id_file(run).read_text(encoding="utf-8")] = run
        try:
            statuses = _read_settled_queue(list(submitted))
        except QueueError as error:
            raise RunError(
                f"cannot tell whether earlier jobs are still queued ({error}); "
                "try again when squeue works"
            ) from None
        queued = {job: run for job, run in submitted.items() if not statuses[job].has_ended}
        if queued:
            print(f"already in SLURM's queue: {_describe(queued)}", flush=True)
        return queued

    def _submit(self, runs: list[Run]) -> dict[str, Run]:
        commands = [self.commands[run.record_path] for run in runs]
        ids = submit(self.launcher, self.settings, commands, self.progress.number_jobs(len(runs)))
        jobs = dict(zip(ids, runs, strict=True))
        for job_id, run in jobs.items():
            write_text(_job_id_file(run), job_id)
        print(f"submitted to SLURM: {_describe(jobs)}", flush=True)
        return jobs

    def _wait(self, jobs: dict[str, Run]) -> None:
        ended_at: dict[str, float] = {}
        next_check = 0.0
        while jobs := {job: run for job, run in jobs.items() if self.progress.is_waiting(run)}:
            if time.monotonic() >= next_check:
                self._check_queue(jobs, ended_at)
                next_check = time.monotonic() + QUEUE_POLL_SECONDS
            time.sleep(POLL_SECONDS)

    def _check_queue(self, jobs: dict[str, Run], ended_at: dict[str, float]) -> None:
        """Fail the runs whose jobs have ended without a record."""
        try:
            statuses = read_queue(jobs)
        except QueueError as error:
            self._warn_once(f"squeue failed ({error}); still waiting for the jobs")
            return
        self.progress.poll()
        now = time.monotonic()
        for job_id, status in statuses.items():
            if not status.has_ended:
                ended_at.pop(job_id, None)
                if status.reason in NEVER_STARTS:
                    self._warn_once(
                        f"job {array_ids([job_id])[0]} cannot start ({status.reason}); "
                        f"scancel it, and {REMEDY}"
                    )
            elif job_id not in ended_at:
                ended_at[job_id] = now  # look once more: SLURM may be about to requeue it
            elif status.state != "COMPLETED" or now - ended_at[job_id] >= SHARED_DISK_SECONDS:
                run = jobs[job_id]
                self.progress.fail(run, f"{run}: {self._explain(job_id, status)}")

    def _explain(self, job_id: str, status: JobStatus) -> str:
        if status.state == "CANCELLED":
            return f"its job {job_id} was cancelled"
        if status.state is None:  # as for a task of an array that is cancelled before it starts
            return f"its job {job_id} was cancelled, or left the queue in another way"
        logs = self.settings.submitit_folder.replace("%j", job_id)
        return f"its job {job_id} ended as {status.state} without a record; see {logs}"

    def _warn_once(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            print(f"warning: {message}", file=sys.stderr, flush=True)


def _read_settled_queue(job_ids: list[str]) -> dict[str, JobStatus]:
    """Read the queue once no job is COMPLETING, since such a job may still be requeued."""
    deadline = time.monotonic() + STOPPING_SECONDS
    while True:
        statuses = read_queue(job_ids)
        is_settled = all(status.state != "COMPLETING" for status in statuses.values())
        if is_settled or time.monotonic() >= deadline:
            return statuses
        time.sleep(QUEUE_POLL_SECONDS)


def _job_id_file(run: Run) -> Path:
    return run.lock_path.with_suffix(".slurm")


def _describe(jobs: dict[str, Run]) -> str:
    runs = "1 run" if len(jobs) == 1 else f"{len(jobs)} runs"
    return f"{runs}; to cancel, run `scancel {' '.join(array_ids(jobs))}`"


def submit(
    launcher: Launcher, settings: DictConfig, commands: list[list[str]], first_number: int
) -> list[str]:
    """Submit one job for each list of overrides, and return the jobs' ids.

    `launcher.launch` would submit the same jobs, but it does not return their ids, and it waits
    on `sacct`. So this calls submitit directly.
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
        raise RunError(f"SLURM refused the jobs ({cause}); {REMEDY}") from None
    return [job.job_id for job in jobs]


def _submitit_name(key: str) -> str:
    """Add the prefix that submitit requires on SLURM-only options."""
    from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf

    return key if hasattr(BaseQueueConf, key) else f"slurm_{key}"


def read_queue(job_ids: Iterable[str]) -> dict[str, JobStatus]:
    """Return the status of each job. An id is like `12`, or `12_3` for a task of an array."""
    statuses = dict.fromkeys(job_ids, JobStatus())
    if not statuses:
        return {}
    command = ["squeue", "--noheader", "--array", "--states=all", "--format=%i|%T|%r"]
    command.append(f"--jobs={','.join(array_ids(statuses))}")
    try:
        answer = subprocess.run(
            command, capture_output=True, encoding="utf-8", timeout=TIMEOUT_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise QueueError(str(error)) from error
    # Asked about a single job that it has forgotten, squeue fails instead of listing nothing.
    if answer.returncode != 0 and "Invalid job id" not in answer.stderr:
        raise QueueError(" ".join(answer.stderr.split()))
    for line in answer.stdout.splitlines():
        job_id, _, status = line.partition("|")
        if job_id in statuses:
            state, _, reason = status.partition("|")
            statuses[job_id] = JobStatus(state, reason)
    return statuses


def array_ids(job_ids: Iterable[str]) -> list[str]:
    """The ids that `scancel` takes for whole arrays.

    >>> array_ids(["12_0", "12_1", "15"])
    ['12', '15']
    """
    return sorted({job_id.partition("_")[0] for job_id in job_ids})
