"""Train one run and write its record. A lock keeps two processes from training the same run."""

import shutil
import signal
import sys
import traceback
from contextlib import suppress

from filelock import FileLock, Timeout

from nsdt.atomic import write_text
from nsdt.errors import InputError
from nsdt.experiments.plan import Run, load_dataset
from nsdt.experiments.wandb.log import log_fit
from nsdt.records.record import Failure, Record
from nsdt.records.store import rules_path, write_record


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
            record = _train(run, verbose)
    except SystemExit as stop:  # on SIGTERM, Lightning exits with status 0
        sys.exit(stop.code or 128 + signal.SIGTERM)
    except Exception as error:
        raise RunError(_report(run, error)) from error
    log_fit(record, run.job.results_dir, run.job.logger, forced=run.job.force)
    return record, True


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
    from nsdt.experiments.fitting import fit_and_score

    run.work_dir.mkdir(exist_ok=True)
    run.failure_log.unlink(missing_ok=True)
    run.failure_note.unlink(missing_ok=True)
    record, rules = fit_and_score(run, verbose=verbose)
    if rules is not None and record.trial is None:
        rules.save(rules_path(run.job.results_dir, record))
    write_record(run.job.results_dir, record)  # last, since it marks the run as finished
    shutil.rmtree(run.work_dir)
    return record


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
