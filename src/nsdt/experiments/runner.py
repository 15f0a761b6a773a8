"""Train one run and write its record. A lock keeps two processes from training the same run."""

import shutil
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from nsdt.atomic import write_text
from nsdt.errors import InputError
from nsdt.experiments.plan import Run, load_dataset
from nsdt.experiments.wandb.tracking import Tracker
from nsdt.records.record import Failure, Record

REPORT_SECONDS = 60.0
ALL_SKIPPED = "every job of the sweep was skipped"


class RunError(Exception):
    """A run failed. The message is one line; the traceback is in the run's failure log."""


def finished_record(run: Run) -> Record | None:
    """Return the run's record, or None if the run must be trained."""
    return None if run.job.force else run.existing_record()


def execute(run: Run, *, verbose: bool) -> tuple[Record, bool]:
    """Return the run's record, and whether this call made it."""
    if record := finished_record(run):
        return record, False
    try:
        with _lock(run):
            if record := finished_record(run):
                return record, False
            return _train(run, verbose), True
    except SystemExit as stop:  # on SIGTERM, Lightning exits with status 0
        sys.exit(stop.code or 128 + signal.SIGTERM)
    except Exception as error:
        raise RunError(_report(run, error)) from error


def first_line(error: Exception) -> str:
    line = str(error).strip().partition("\n")[0]
    return line if isinstance(error, InputError) else f"{type(error).__name__}: {line}"


def _lock(run: Run) -> FileLock:
    """The operating system holds this lock, and frees it when its owner dies."""
    run.lock_path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(run.lock_path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"waiting: another process is running {run}", file=sys.stderr, flush=True)
    else:
        lock.release()
    return lock


def _train(run: Run, verbose: bool) -> Record:
    from nsdt.experiments.fitting import fit_and_record  # which imports scikit-learn

    run.work_dir.mkdir(exist_ok=True)
    run.failure_log.unlink(missing_ok=True)
    run.failure_note.unlink(missing_ok=True)
    job, is_refit = run.job, run.job.force or run.record_path.exists()
    # Changed code trains from the first epoch, so it must not continue the earlier curves.
    state_dir = run.work_dir / f"wandb-{run.source_hash}"
    with Tracker(job.results_dir, job.logger, state_dir, is_refit=is_refit) as tracker:
        with _reporting(run):
            record = fit_and_record(run, tracker, verbose=verbose)
        shutil.rmtree(run.work_dir)
        tracker.finish(record)
    return record


@contextmanager
def _reporting(run: Run) -> Iterator[None]:
    """Print a line now and then while the block runs, unless stderr is a terminal."""
    stop, start = threading.Event(), time.monotonic()

    def report() -> None:
        while not stop.wait(REPORT_SECONDS):
            minutes = (time.monotonic() - start) / 60
            print(f"{run}: still fitting after {minutes:.0f} min", file=sys.stderr, flush=True)

    if not sys.stderr.isatty():
        threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _failure(run: Run, error: Exception) -> Failure:
    return Failure(
        dataset=run.job.dataset_name,
        source=load_dataset(run.job).source,
        model=run.job.model_name,
        variant=run.fit.variant,
        budget=run.job.budget_name,
        seed=run.job.seed,
        overrides=run.overrides,
        message=first_line(error),
    )


def _report(run: Run, error: Exception) -> str:
    """Write the failure log, and return the message for the user."""
    message = f"{run}: {first_line(error)}"
    pointer = "" if isinstance(error, InputError) else f" (traceback in {run.failure_log})"
    with suppress(OSError):  # the disk may be full
        write_text(run.failure_note, _failure(run, error).model_dump_json())
        write_text(run.failure_log, f"{message}{pointer}\n\n{traceback.format_exc()}")
        message += pointer
    return message
