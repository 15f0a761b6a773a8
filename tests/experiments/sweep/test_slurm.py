"""Sweeps on a real SLURM of one node, which scripts/one_node_slurm.sh starts."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from nsdt.experiments.sweep import slurm

SCRIPT = Path(__file__).parents[3] / "scripts/one_node_slurm.sh"
SWEEP = "-m hydra/launcher=slurm hydra.launcher.gpus_per_node=null"
POLL_OFTEN = "from nsdt.experiments.sweep import slurm; slurm.QUEUE_POLL_SECONDS = 0.5"


def call(command):
    return subprocess.check_output(command.split(), encoding="utf-8")


def queue():
    """The state of each job that has not ended, by its id."""
    lines = call("squeue --noheader --array --format=%i|%T").split()
    return dict(line.split("|") for line in lines)


@pytest.fixture(scope="module")
def slurm_conf():
    give_up = pytest.fail if os.environ.get("NSDT_REQUIRE_SLURM") else pytest.skip
    path = os.environ["PATH"] + os.pathsep + "/usr/sbin"
    if not all(shutil.which(name, path=path) for name in ("slurmctld", "slurmd", "munged")):
        give_up("needs Debian's slurm-wlm and munge")
    with tempfile.TemporaryDirectory() as folder:  # pytest's paths are too long for a socket
        start = subprocess.run([SCRIPT, "start", folder], capture_output=True, encoding="utf-8")
        if start.returncode != 0:
            give_up(f"SLURM does not start here: {start.stderr}")
        yield f"{folder}/slurm.conf"
        subprocess.run([SCRIPT, "stop", folder], check=True)


@pytest.fixture(autouse=True)
def cluster(slurm_conf, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", slurm_conf)
    monkeypatch.setattr(slurm, "QUEUE_POLL_SECONDS", 0.5)
    yield
    call("scancel --partition=cpu")
    call("scontrol update PartitionName=cpu State=UP")


def test_the_same_command_waits_for_queued_jobs_and_submits_only_the_others(lab):
    call("scontrol update PartitionName=cpu State=DOWN")  # a busy queue
    first = lab.start(f"{SWEEP} model.fate=live,raise", POLL_OFTEN)
    lab.wait_for(lambda: "submitted to SLURM: 2 runs" in first.output(), first)
    first.kill()

    second = lab.start(f"{SWEEP} model.fate=live,raise,thrive", POLL_OFTEN)
    lab.wait_for(lambda: "submitted to SLURM: 1 run;" in second.output(), second)
    assert "already in SLURM's queue: 2 runs" in second.output()
    assert list(queue().values()).count("PENDING") == 3

    call("scontrol update PartitionName=cpu State=UP")
    assert second.wait() == 1
    assert "RuntimeError: this fit was told to fail" in second.output()
    assert "1 of 3 runs failed" in second.output()
    assert sorted(fate for fate, *_ in lab.fits()) == ["live", "raise", "thrive"]
    assert sorted(record.settings["fate"] for record in lab.records()) == ["live", "thrive"]


def test_cancelled_jobs_are_reported_and_the_same_command_submits_them_again(lab):
    Path("hold").touch()
    line = f"{SWEEP} model.fate=wait seed=0,1 hydra.launcher.array_parallelism=1"
    sweep = lab.start(line, POLL_OFTEN)
    lab.wait_for(lab.fits, sweep)
    jobs = [job for job, state in queue().items() if state in ("RUNNING", "PENDING")]
    assert len(jobs) == 2
    call(sweep.output().split("`")[1])  # the scancel command that the sweep printed
    assert sweep.wait() == 1
    for job in jobs:
        assert f"its job {job} was cancelled" in sweep.output()

    Path("hold").unlink()
    assert lab.run(f"{SWEEP} model.fate=wait seed=0").status == 0
    assert len(lab.records()) == 1


def test_a_job_at_its_time_limit_is_requeued_and_finishes(lab):
    Path("hold").touch()
    sweep = lab.start(f"{SWEEP} model.fate=wait", POLL_OFTEN)
    lab.wait_for(lab.fits, sweep)
    [job] = [job for job, state in queue().items() if state == "RUNNING"]
    call(f"scancel --signal=USR2 {job}")  # what SLURM sends shortly before the limit
    lab.wait_for(lambda: queue().get(job) == "PENDING", sweep)
    Path("hold").unlink()
    # It would wait two minutes. Within a second of the requeue, its credential is still revoked.
    call(f"scontrol update JobId={job} StartTime=now+3")
    assert sweep.wait() == 0, sweep.output()
    assert (len(lab.fits()), len(lab.records())) == (2, 1)


def test_a_job_that_is_killed_points_to_its_output(lab):
    outcome = lab.run(f"{SWEEP} model.fate=die")
    assert outcome.status == 1
    folder = outcome.err.partition("ended as FAILED without a record; see ")[2].split()[0]
    assert "Killed" in next(Path(folder).glob("*.err")).read_text(encoding="utf-8")


def test_a_job_that_can_never_start_gets_a_warning(lab):
    sweep = lab.start(f"{SWEEP} hydra.launcher.timeout_min=9999", POLL_OFTEN)
    lab.wait_for(lambda: "cannot start" in sweep.output(), sweep)
    assert "cannot start (Partition" in sweep.output()
    assert ".timeout_min" in sweep.output()


@pytest.mark.parametrize(
    ("mistake", "reason", "key"),
    [
        ("hydra.launcher.partition=gpu", "invalid partition", ".partition"),
        ("hydra.launcher.gpus_per_node=1", "gres", ".gpus_per_node (null for no GPU)"),
        ("+hydra.launcher.additional_parameters.nonsense=1", "nonsense", "--cfg hydra"),
    ],
)
def test_a_refusal_gives_slurms_reason_and_the_keys_to_check(lab, mistake, reason, key):
    outcome = lab.run(f"{SWEEP} {mistake}")
    assert outcome.status == 1
    message = outcome.err.splitlines()[-1]
    assert message.startswith("error: SLURM refused the jobs")
    assert reason in message
    assert key in message.rpartition("); ")[2]
    assert "same command" not in message
