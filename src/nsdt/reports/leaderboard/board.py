"""The leaderboard's runs by table and model, and the fits that failed."""

from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.records.record import DataFacts, Failure, Record, read_failures
from nsdt.reports.labels import MODEL_LABELS, known_first, model_label
from nsdt.reports.runs import (
    choose_budget,
    data_suffix,
    flat_settings,
    group_by,
    score_on_test,
    split_of,
)

VARIANT = "leaderboard"  # a model's further entries add to it, as in leaderboard_128_rules


class Task(NamedTuple):
    label: str
    metric: str
    metric_label: str


TASKS = {
    "binary": Task("Two classes", "auc", "AUC"),
    "multiclass": Task("More classes", "accuracy", "accuracy"),
    "regression": Task("Regression", "r2", "R²"),
}


class Entry(NamedTuple):
    """What is ranked."""

    model: str
    variant: str = VARIANT

    def __str__(self) -> str:
        detail = self.variant.removeprefix(VARIANT).replace("_", " ")
        return model_label(self.model) + (f",{detail}" if detail else "")


@dataclass(frozen=True)
class Row:
    """One table. An entry has runs on all of its folds, or has failed on one."""

    name: str
    data: DataFacts
    runs: dict[Entry, list[Record]]
    failures: dict[Entry, Failure]

    def score(self, entry: Entry) -> float:
        """The mean test score over the folds, or NaN after a failure."""
        if entry in self.failures:
            return np.nan
        metric = TASKS[self.data.task].metric
        scores = [score_on_test(run, metric) for run in self.runs[entry]]
        return float(np.mean(np.array(scores, dtype=np.float64)))


@dataclass(frozen=True)
class Board:
    rows: list[Row]
    entries: list[Entry]
    budget: str

    def of_task(self, task: str) -> "Board":
        return replace(self, rows=[row for row in self.rows if row.data.task == task])

    @property
    def tasks(self) -> list[str]:
        return [task for task in TASKS if self.of_task(task).rows]

    @property
    def scores(self) -> NDArray[np.float64]:
        """Of shape (tables, entries)."""
        return np.array([[row.score(entry) for entry in self.entries] for row in self.rows])

    @property
    def records(self) -> list[Record]:
        return [run for row in self.rows for runs in row.runs.values() for run in runs]

    def median(self, entry: Entry, field: str) -> float | None:
        """The median over the tables of a record's field, averaged over the folds first."""
        means = []
        for row in self.rows:
            runs = row.runs.get(entry, [])
            if field == "fit_seconds":  # a resumed run has timed only its last epochs
                runs = [run for run in runs if not run.resumed]
            if values := [getattr(run, field) for run in runs if getattr(run, field) is not None]:
                means.append(fmean(values))
        return float(np.median(means)) if means else None


def is_leaderboard_run(run: Record | Failure) -> bool:
    return run.variant.startswith(VARIANT)


def _entry(run: Record | Failure) -> Entry:
    return Entry(run.model, run.variant)


def _table_name(dataset: str, source: str | None) -> str:
    """All tables of `dataset=openml` share that name, and their source tells them apart."""
    return source if dataset == "openml" and source else dataset


def _newest_runs(runs: list[Record]) -> dict[Entry, dict[int, Record]]:
    """One table's runs by entry and seed, with the newest data and each entry's newest settings."""
    same_data = [run for run in runs if split_of(run) == split_of(runs[-1])]
    newest_fold = {run.seed: run.fold for run in same_data}
    same_data = [run for run in same_data if run.fold == newest_fold[run.seed]]
    return {
        entry: {run.seed: run for run in same if flat_settings(run) == flat_settings(same[-1])}
        for entry, same in group_by(same_data, _entry).items()
    }


def _row(name: str, runs: list[Record], failures: list[Failure], entries: list[Entry]) -> Row | str:
    """Return the table's row, or the reason why it has none."""
    by_entry = _newest_runs(runs)
    seeds = sorted({seed for by_seed in by_entry.values() for seed in by_seed})
    failed = {(_entry(failure), failure.seed): failure for failure in failures}
    row = Row(name + data_suffix(runs[-1].data), runs[-1].data, {}, {})
    for entry in entries:
        finished = by_entry.get(entry, {})
        lacking = [seed for seed in seeds if seed not in finished]
        if not lacking:
            row.runs[entry] = [finished[seed] for seed in seeds]
        elif known := [failed[entry, seed] for seed in lacking if (entry, seed) in failed]:
            row.failures[entry] = known[0]
        else:
            has_run = any(_entry(run) == entry and run.seed == lacking[0] for run in runs)
            detail = " on the newest data, fold and settings" if has_run else ""
            return f"{name}, on which {entry} has not run with seed {lacking[0]}{detail}"
    return row


def load_board(folder: Path, records: list[Record], budget: str | None) -> tuple[Board, list[str]]:
    """Return the board, and a notice for whatever it leaves out. The records come oldest first."""
    runs = [run for run in records if is_leaderboard_run(run) and not run.overrides]
    if not runs:
        raise InputError(
            f"every run in {str(folder)!r} has overrides, and the leaderboard takes the models' "
            "defaults; use `nsdt compare`"
        )
    budget = choose_budget(runs, budget)
    runs = [run for run in runs if run.budget == budget]
    failures = [
        failure
        for failure in read_failures(folder)
        if is_leaderboard_run(failure) and failure.budget == budget and not failure.overrides
    ]
    present = {*map(_entry, runs), *map(_entry, failures)}
    models = known_first((entry.model for entry in present), MODEL_LABELS)
    entries = sorted(present, key=lambda entry: (models.index(entry.model), entry.variant))

    by_table = group_by(runs, lambda run: _table_name(run.dataset, run.data.source))
    failed = group_by(failures, lambda failure: _table_name(failure.dataset, failure.source))
    found = [
        _row(name, same, failed.get(name, []), entries) for name, same in sorted(by_table.items())
    ]
    notices = [each for each in found if isinstance(each, str)]
    notices += [f"{name}, on which every fit failed" for name in sorted(failed.keys() - by_table)]
    board = Board([each for each in found if isinstance(each, Row)], entries, budget)
    if not board.rows:
        raise InputError(f"no table has all its runs yet, such as {notices[0]}; finish the sweep")
    if n_unused := len(records) - len(board.records):
        notices.append(
            f"{n_unused} of the runs: of the tables above, of a model that failed on another "
            "fold, or with another protocol, budget, data or settings"
        )
    return board, notices
