"""What SLURM says about jobs. This asks `squeue`, since `sacct` needs a database of accounts."""

import subprocess
from collections.abc import Iterable
from dataclasses import dataclass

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


class QueueError(Exception):
    """squeue did not answer, so nothing is known about the jobs."""


@dataclass(frozen=True)
class JobStatus:
    state: str | None = None  # None if SLURM no longer lists the job
    reason: str = ""  # why it is pending

    @property
    def has_ended(self) -> bool:
        return self.state is None or self.state in ENDED_STATES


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
