"""The leaderboard's tables: ranks, scores, failures, and the paper's claims judged again."""

import math

import numpy as np

from nsdt.errors import count_of
from nsdt.reports.leaderboard.board import TASKS, Board, Entry
from nsdt.reports.statistics.intervals import Interval, seed_interval
from nsdt.reports.statistics.ranking import rank
from nsdt.reports.statistics.verdicts import MARGIN, verdict
from nsdt.reports.table import FAILED, NOT_APPLICABLE, Cell, Number, Table, bold_best, count, number

REFERENCE = Entry("lightgbm")
GNSDT = Entry("gnsdt")
# What G-NSDT is compared with, and the bar that the difference must be above.
CLAIMS = {
    "G-NSDT beats DTree": (Entry("dtree"), 0.0),
    "G-NSDT is on a par with FT-Transformer": (Entry("ft_transformer"), -MARGIN),
    "G-NSDT is on a par with LightGBM (not in the paper)": (REFERENCE, -MARGIN),
    "G-NSDT is on a par with TabM (not in the paper)": (Entry("tabm"), -MARGIN),
}


def has_home_advantage(board: Board, entry: Entry) -> bool:
    """Ramp rules were designed on the tables of the packaged suite."""
    return entry.model == "ramp_rules" and any(row.data.source for row in board.rows)


def entry_label(board: Board, entry: Entry) -> str:
    return f"{entry} †" if has_home_advantage(board, entry) else str(entry)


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
            f" Local copies stand in for {n_copies} of OpenML's tables, whose columns and levels "
            "may differ."
        )
    if any(has_home_advantage(board, entry) for entry in board.entries):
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
