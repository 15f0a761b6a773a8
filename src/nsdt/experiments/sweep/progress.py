"""A sweep's progress and remaining time. It watches the results folder, so any launcher works."""

import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

from nsdt.experiments.plan import Run
from nsdt.records.record import Record
from nsdt.table.scores import TITLES

# Rough seconds per 100,000 rows. They are used until a run of the same dataset, model and
# budget has finished.
GUESSED_SECONDS = {
    "dtree": 1,
    "linear": 1,
    "lightgbm": 3,
    "ramp_rules": 4,
    "nsdt": 5,
    "gnsdt": 6,
    "ebm": 7,
    "rforest": 8,
    "snn": 9,
    "knn": 10,
    "autoint": 30,
    "ft_transformer": 50,
    "ebm_defaults": 250,
    "catboost": 350,
    "aplr": 400,
    "tabm": 1000,
}
OVERHEAD_SECONDS = 1  # per run, apart from the fit: composing, scoring and logging
POLL_SECONDS = 0.5


class Progress:
    def __init__(self) -> None:
        self.waiting: dict[Path, Run] = {}
        self.n_finished = 0
        self.n_failed = 0
        self.n_workers = 1
        self._n_launched = 0
        self._seconds: dict[tuple[str, ...], list[float]] = defaultdict(list)
        self._modified_at_start: dict[Path, int | None] = {}
        self._lock = threading.RLock()

    def add(self, run: Run, record: Record | None) -> None:
        """Count a run as finished if it has a record, else watch for one."""
        if record is not None:
            self.n_finished += 1
            self._seconds[_kind(run)].append(record.fit_seconds)
        else:
            self.waiting[run.record_path] = run
            for path in (run.record_path, run.failure_log):
                self._modified_at_start[path] = _modified(path)

    def number_jobs(self, n_jobs: int) -> int:
        """Reserve Hydra's job numbers for a batch, and return the first."""
        self._n_launched += n_jobs
        return self._n_launched - n_jobs

    def expected_seconds(self, run: Run) -> float:
        if measured := self._seconds[_kind(run)]:
            return fmean(measured)
        n_rows = min(run.n_rows, run.fit.max_train_rows or run.n_rows)
        seconds: float = run.job.entry(GUESSED_SECONDS) or 25
        return seconds * n_rows / 100_000

    def is_waiting(self, run: Run) -> bool:
        return run.record_path in self.waiting

    def status(self) -> str:
        text = f"{self.n_finished} done, {len(self.waiting)} left"
        if self.n_failed:
            text += f", {self.n_failed} failed"
        if self.waiting:
            seconds = [
                OVERHEAD_SECONDS + self.expected_seconds(run) for run in self.waiting.values()
            ]
            text += f", about {_duration(max(sum(seconds) / self.n_workers, *seconds))}"
        return text

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Poll in a background thread while the block runs."""
        stop = threading.Event()

        def watch() -> None:
            while not stop.wait(POLL_SECONDS):
                self.poll()

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            stop.set()
            self.poll()

    def poll(self) -> None:
        """Print a line for each run that has a new record or failure log."""
        with self._lock:
            for run in list(self.waiting.values()):
                if self._is_new(run.record_path) and (record := run.existing_record()):
                    del self.waiting[run.record_path]
                    self.add(run, record)
                    name, score = record.metrics.val.main()
                    shown = "undefined" if score is None else f"{score:.4f}"
                    result = f"validation {TITLES[name]} {shown}, {record.fit_seconds:.1f} s"
                    print(f"[{self.status()}] {run}: {result}", flush=True)
                elif self._is_new(run.failure_log):
                    self.fail(run, run.failure_log.read_text(encoding="utf-8").partition("\n")[0])

    def fail(self, run: Run, message: str) -> None:
        with self._lock:
            if self.waiting.pop(run.record_path, None):
                self.n_failed += 1
                print(f"[{self.status()}] error: {message}", file=sys.stderr, flush=True)

    def _is_new(self, path: Path) -> bool:
        return _modified(path) not in (None, self._modified_at_start[path])


def _kind(run: Run) -> tuple[str, ...]:
    return run.job.dataset_name, run.job.model_name, run.job.budget_name


def _modified(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None


def _duration(seconds: float) -> str:
    """
    >>> [_duration(seconds) for seconds in (0.2, 200, 9000)]
    ['1 s', '3 min', '2.5 h']
    """
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
