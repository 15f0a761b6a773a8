"""The leaderboard's runs by table and model, and its tables of ranks, scores and verdicts."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsdt.errors import InputError, count_of
from nsdt.records.record import DataFacts, Failure, Record, read_failures
from nsdt.reports.runs import (
    LEADERBOARD,
    MODEL_LABELS,
    choose_budget,
    data_suffix,
    flat_settings,
    group_by,
    is_leaderboard_run,
    known_first,
    measure,
    model_label,
    split_of,
)
from nsdt.reports.statistics import MARGIN, Interval, rank, seed_interval, verdict
from nsdt.reports.table import FAILED, NOT_APPLICABLE, Cell, Number, Table, bold_best, count, number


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
    variant: str = LEADERBOARD

    def __str__(self) -> str:
        detail = self.variant.removeprefix(LEADERBOARD).replace("_", " ")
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
        scores = [measure(run, metric) for run in self.runs[entry]]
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

    def median(self, entry: Entry, metric: str) -> float | None:
        """The median over the tables, after averaging the folds."""
        by_table = ([measure(run, metric) for run in row.runs.get(entry, [])] for row in self.rows)
        known = ([value for value in values if value is not None] for values in by_table)
        means = [fmean(values) for values in known if values]
        return float(np.median(means)) if means else None


def _entry(run: Record | Failure) -> Entry:
    return Entry(run.model, run.variant)


def _table_name(dataset: str, source: str | None) -> str:
    """Records of format 2 name every table of `dataset=openml` "openml"; its source differs."""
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


REFERENCE = Entry("lightgbm")
GNSDT = Entry("gnsdt")
# What G-NSDT is compared with, and the bar that the difference must be above.
CLAIMS = {
    "G-NSDT beats DTree": (Entry("dtree"), 0.0),
    "G-NSDT is on a par with FT-Transformer": (Entry("ft_transformer"), -MARGIN),
    "G-NSDT is on a par with LightGBM (not in the paper)": (REFERENCE, -MARGIN),
    "G-NSDT is on a par with TabM (not in the paper)": (Entry("tabm"), -MARGIN),
}


def was_designed_on(board: Board, entry: Entry) -> bool:
    """Ramp rules were designed on the tables of the packaged suite."""
    return entry.model == "ramp_rules" and any(row.data.source for row in board.rows)


def entry_label(board: Board, entry: Entry) -> str:
    return f"{entry} †" if was_designed_on(board, entry) else str(entry)


def describe_runs(board: Board) -> str:
    """What a caption must say of the settings, the caps and the data."""
    n_folds = sorted({len(runs) for row in board.rows for runs in row.runs.values()})
    text = f"Every model has its defaults, untuned, at the {board.budget} budget"
    if caps := [r.data.n_train for r in board.rows if r.data.n_train == r.data.max_train_rows]:
        text += f", which cuts {len(caps)} of these tables to {max(caps):,} training rows"
    if board.budget != "paper":
        text += "; the networks train for a few epochs"
        if any(entry.model == "ebm" for entry in board.entries):
            text += ", and EBM has quicker settings than its library's"
    text += f". Folds of each table: {' or '.join(map(str, n_folds))}."
    if n_copies := sum("local copy" in (row.data.source or "") for row in board.rows):
        text += (
            f" Local copies stand in for {n_copies} of OpenML's tables, and may differ from them "
            "in rows, columns and levels, and so in folds."
        )
    if any(was_designed_on(board, entry) for entry in board.entries):
        text += " † Ramp rules were designed on the packaged suite, which favours them there."
    return text


def _table(
    board: Board, name: str, title: str, caption: str, header: list[str], rows: list[list[Cell]]
) -> Table:
    caption = f"{caption} {describe_runs(board)}"
    return Table(name, title, caption, header, rows, board.budget).without_unused_columns()


def _ends(
    interval: Interval, digits: int, low: float = -math.inf, high: float = math.inf
) -> list[Cell]:
    if math.isinf(interval.radius):
        return [NOT_APPLICABLE, NOT_APPLICABLE]
    return [number(max(interval.low, low), digits), number(min(interval.high, high), digits)]


def ranks_table(board: Board, name: str, title: str) -> Table:
    scores = board.scores
    ranks = rank(scores)
    has_one_metric = len(board.tasks) == 1
    rows = []
    for i in np.argsort(ranks.mean(axis=0), kind="stable"):
        entry, interval = board.entries[i], seed_interval(ranks[:, i].tolist())
        wins: Cell = NOT_APPLICABLE
        if REFERENCE in board.entries and entry != REFERENCE:
            wins = count(int((ranks[:, i] < ranks[:, board.entries.index(REFERENCE)]).sum()))
        n_failed = int(np.isnan(scores[:, i]).sum())
        mean: Cell = FAILED if n_failed else number(float(scores[:, i].mean()))
        row: list[Cell] = [entry_label(board, entry), number(interval.estimate, 2)]
        row += _ends(interval, 2, 1, len(board.entries))
        row += [wins, mean if has_one_metric else NOT_APPLICABLE]
        row += [
            number(board.median(entry, "size"), 0),
            number(board.median(entry, "fit_seconds"), 1),
        ]
        rows.append([*row, count(n_failed) if np.isnan(scores).any() else NOT_APPLICABLE])
    metrics = [TASKS[task].metric_label for task in board.tasks]
    return _table(
        board,
        name,
        title,
        f"Ranks by test {' or '.join(metrics)} on {count_of(len(board.rows), 'table')}, after "
        "averaging the folds; 1 is the best, and a failure is last. Low and High are Student's 95% "
        "interval over the tables. Size (conditions, splits or parameters) and seconds are "
        "medians.",
        [
            *["Model", "Mean rank", "Low", "High", "Wins against LightGBM", f"Mean {metrics[0]}"],
            *["Size", "Fit seconds", "Failed tables"],
        ],
        rows,
    )


def scores_table(board: Board, task: str) -> Table:
    rows: list[list[Cell]] = []
    for row, scores in zip(board.rows, board.scores, strict=True):
        cells = [FAILED if np.isnan(score) else Number(float(score)) for score in scores]
        rows.append([row.name, count(row.data.n_train), *bold_best(cells)])
    return _table(
        board,
        f"scores_{task}",
        f"{TASKS[task].label}: each table",
        f"The mean test {TASKS[task].metric_label} over the folds, the best in bold.",
        ["Table", "Training rows", *(entry_label(board, entry) for entry in board.entries)],
        rows,
    )


def failures_table(board: Board) -> Table:
    rows: list[list[Cell]] = [
        [row.name, str(entry), count(failure.seed), failure.message]
        for row in board.rows
        for entry, failure in row.failures.items()
    ]
    caption = "The first failure of each model on each table."
    return Table("failures", "Failed fits", caption, ["Table", "Model", "Seed", "Error"], rows)


def _claim_cells(board: Board, other: Entry, bar: float) -> list[Cell]:
    differences = [row.score(GNSDT) - row.score(other) for row in board.rows]
    if np.isnan(differences).any():
        return [FAILED, NOT_APPLICABLE, NOT_APPLICABLE, FAILED]
    interval = seed_interval(differences)
    judged = verdict(interval, bar, can_tie=bar == 0) if len(differences) > 1 else "one table"
    return [Number(interval.estimate, digits=4, signed=True), *_ends(interval, 4), judged]


def claims_table(board: Board) -> Table:
    rows: list[list[Cell]] = [
        [
            claim,
            f"{TASKS[task].label} ({TASKS[task].metric_label})",
            count(len(board.of_task(task).rows)),
            *_claim_cells(board.of_task(task), other, bar),
        ]
        for claim, (other, bar) in CLAIMS.items()
        if GNSDT in board.entries and other in board.entries
        for task in board.tasks
    ]
    return _table(
        board,
        "claims",
        "The paper's claims on these tables",
        "G-NSDT's test score minus the other model's, with Student's 95% interval over the "
        f"tables. On a par means at most {MARGIN} worse. The paper's own tables have two classes.",
        ["Claim", "Task", "Tables", "Difference", "Low", "High", "Verdict"],
        rows,
    )
