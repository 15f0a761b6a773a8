"""Running a sweep on SLURM: each run is submitted once, and followed until its job ends."""

import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock
from hydra.plugins.launcher import Launcher
from omegaconf import DictConfig

from nsdt.atomic import write_text
from nsdt.experiments.plan import Run
from nsdt.experiments.runner import RunError
from nsdt.experiments.sweep.progress import POLL_SECONDS, Progress
from nsdt.experiments.sweep.sbatch import log_folder, remedy, submit
from nsdt.experiments.sweep.squeue import JobStatus, QueueError, array_ids, read_queue

QUEUE_POLL_SECONDS = 10.0
SHARED_DISK_SECONDS = 60.0  # a file that a node wrote may take this long to show here
STOPPING_SECONDS = 60.0  # by default SLURM kills a cancelled job after 30 s
# By default SLURM accepts a job that exceeds a limit, and leaves it pending for ever.
NEVER_STARTS = {"PartitionTimeLimit", "PartitionConfig", "QOSMaxWallDurationPerJobLimit"}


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
        with FileLock(lock):  # or two sweeps that start together would both submit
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
                        f"scancel it, and {remedy(status.reason)}"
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
        logs = log_folder(self.settings, job_id)
        return f"its job {job_id} ended as {status.state} without a record; see {logs}"

    def _warn_once(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            print(f"warning: {message}", file=sys.stderr, flush=True)


def _read_settled_queue(job_ids: list[str]) -> dict[str, JobStatus]:
    """Wait for jobs that are stopping: only then does SLURM say if they end or are requeued."""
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
