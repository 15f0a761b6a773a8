"""The leaderboard's tables of ranks, scores and claims, and its critical-difference diagram."""

import math
from functools import partial
from itertools import combinations

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from nsdt.records.record import Record
from nsdt.reports import statistics
from nsdt.reports.document import Picture, short
from nsdt.reports.leaderboard.board import (
    BOOSTED,
    GNSDT,
    METRIC_LABELS,
    TASKS,
    Board,
    Entry,
    footnote,
)
from nsdt.reports.statistics import ALPHA, MARGIN, seed_interval
from nsdt.reports.table import FAILED, NOT_APPLICABLE, Cell, Number, Table, bold_best, count, number

# What G-NSDT is compared with, and the bar that the difference must be above.
CLAIMS = {
    "G-NSDT beats DTree": (Entry("dtree"), 0.0),
    "G-NSDT is on a par with FT-Transformer": (Entry("ft_transformer"), -MARGIN),
} | {
    f"G-NSDT is on a par with {other} (not in the paper)": (other, -MARGIN)
    for other in map(Entry, ("catboost", "lightgbm", "tabm"))
}


def _used_gpu(run: Record) -> bool:
    """The hardware reads "processor, cores, system", after the GPU's name if one was used."""
    return run.environment.hardware.count(", ") > 2


def _seconds_cells(board: Board, entry: Entry) -> list[Cell]:
    """The median time on a CPU and on a GPU. An entry that ran on both has neither."""
    used = {_used_gpu(run) for row in board.rows for run in row.runs.get(entry, [])}
    seconds = board.median(entry, "fit_seconds")
    return [number(seconds if used == {is_gpu} else None, 1) for is_gpu in (False, True)]


def ranks_table(board: Board) -> Table:
    ranks, n_failed, peer = board.ranks, board.scores.isna().sum(), board.peer
    task = board.only_task
    rows: list[list[Cell]] = []
    for entry in ranks.columns:
        interval = seed_interval(ranks[entry].tolist())
        n_wins = None if peer in (None, entry) else int((ranks[entry] < ranks[peer]).sum())
        mean = FAILED if n_failed[entry] else number(float(board.scores[entry].mean()))
        rows.append(
            [
                board.label(entry),
                number(interval.estimate, 2),
                *interval.ends(2, within=(1, len(board.entries))),
                number(n_wins, 0),
                mean if task else NOT_APPLICABLE,
                number(board.median(entry, "size"), 0),
                *_seconds_cells(board, entry),
                number(int(n_failed[entry]) if n_failed.any() else None, 0),
            ]
        )
    caption = (
        f"Ranks by test {board.metric_names} on {board.extent}, after "
        "averaging the folds; 1 is the best, and a failure is last. Low and High are Student's 95% "
        "interval over the tables. Size (conditions, splits or parameters) and seconds are medians."
    )
    if any(map(_used_gpu, board.records)):
        caption += " A model that ran on both a CPU and a GPU has no time."
    header = ["Model", "Mean rank", "Low", "High", f"Wins against {peer}"]
    header += [f"Mean {board.metric_names}", "Size", "Fit seconds", "Fit seconds on a GPU"]
    header += ["Failed tables"]
    if task:
        title = f"mean ranks, {TASKS[task].lower()}"
        return board.table(f"ranks_{task}", title, caption, header, rows)
    return board.table("ranks", "mean ranks", caption, header, rows)


def scores_table(board: Board, task: str) -> Table:
    rows: list[list[Cell]] = []
    for row, scores in zip(board.rows, board.scores.to_numpy().tolist(), strict=True):
        cells = [FAILED if np.isnan(score) else Number(score) for score in scores]
        rows.append([row.name, count(row.data.n_train), *bold_best(cells)])
    caption = f"The mean test {METRIC_LABELS[task]} over the folds, the best in bold."
    header = ["Table", "Training rows", *map(board.label, board.entries)]
    return board.table(f"scores_{task}", f"scores, {TASKS[task].lower()}", caption, header, rows)


def failures_table(boards: list[Board]) -> Table:
    rows: list[list[Cell]] = [
        [row.name, str(entry), count(failure.seed), failure.message]
        for board in boards
        for row in board.rows
        for entry, failure in row.failures.items()
    ]
    caption = "The first failure of each model on each table."
    return Table("failures", "Failed fits", caption, ["Table", "Model", "Seed", "Error"], rows)


def _claim_cells(board: Board, ours: Entry, other: Entry, bar: float) -> list[Cell]:
    if ours not in board.entries:
        return [NOT_APPLICABLE] * 4
    differences = board.scores[ours] - board.scores[other]
    if differences.hasnans:
        return [FAILED, NOT_APPLICABLE, NOT_APPLICABLE, FAILED]
    interval = seed_interval(differences.tolist())
    verdict = statistics.verdict(interval, bar, can_tie=bar == 0)
    estimate = Number(interval.estimate, digits=4, signed=True)
    return [estimate, *interval.ends(4), verdict if len(differences) > 1 else "one table"]


def claims_table(board: Board) -> Table:
    rows: list[list[Cell]] = []
    for claim, (other, bar) in CLAIMS.items():
        for task, part in board.by_task.items():
            if GNSDT in board.entries and other in board.entries:
                label = f"{TASKS[task]} ({METRIC_LABELS[task]})"
                default, boosted = (_claim_cells(part, e, other, bar) for e in (GNSDT, BOOSTED))
                rows.append([claim, label, count(len(part.rows)), *default, *boosted])
    caption = (
        "G-NSDT's test score minus the other model's, with Student's 95% interval over the "
        f"tables. On a par means at most {MARGIN} worse. The paper's own tables have two classes."
    )
    header = ["Claim", "Task", "Tables", "Difference", "Low", "High", "Verdict"]
    header += [board.label(BOOSTED), "Its low", "Its high", "Its verdict"]
    return board.table("claims", "the paper's claims", caption, header, rows)


def min_tables_to_test(n_entries: int) -> int:
    """The fewest tables on which any pair can differ after Holm's correction.

    On n tables, Wilcoxon's smallest p-value is 2 / 2**n, and Holm multiplies it by the pairs.

    >>> min_tables_to_test(10), min_tables_to_test(13), min_tables_to_test(15)
    (11, 12, 13)
    """
    return math.floor(math.log2(n_entries * (n_entries - 1) / ALPHA)) + 1


def critical_difference(board: Board, differs: NDArray[np.bool_]) -> Figure:
    """One line for each model, at its mean rank. A bar joins those that no test tells apart."""
    entries, spans = list(board.ranks.columns), statistics.undivided_spans(differs)
    figure = Figure(figsize=(7.4, 1.1 + 0.24 * len(entries)))
    axes, bars = figure.subplots(1, 2, sharey=True, width_ratios=[6, 1])
    for line, entry in enumerate(entries):
        rank = seed_interval(board.ranks[entry].tolist())
        axes.errorbar(rank.estimate, line, xerr=rank.radius, fmt="o", ms=5, color=entry.color)
    axes.set_yticks(range(len(entries)), [short(board.label(e), 28) for e in entries])
    axes.set(xlim=(0.8, len(entries) + 0.2), ylim=(len(entries) - 0.5, -0.5))
    axes.set_xticks(range(1, len(entries) + 1))
    axes.set_xlabel(f"mean rank on {board.extent}")
    axes.grid()
    for place, span in enumerate(spans):
        bars.plot([place, place], span, color="black", lw=3, solid_capstyle="round")
    bars.set(xlim=(-0.7, max(len(spans), 3) - 0.3), xticks=[], xlabel="not told\napart")
    bars.tick_params(left=False)
    bars.spines[:].set_visible(False)
    bars.grid(axis="y")
    figure.supxlabel(footnote([board]), size=8)
    return figure


def diagram(board: Board) -> Picture:
    """The diagram, which is not drawn with too few models or tables to test."""
    name = board.file_name(f"diagram_{board.only_task}" if board.only_task else "diagram")
    n_entries = len(board.entries)
    if n_entries < 3 or len(board.rows) < min_tables_to_test(n_entries):
        return Picture(name, "", "", None)
    scores = board.scores[board.ranks.columns].to_numpy()
    p_value = statistics.friedman_p_value(scores)
    differs = (statistics.pairwise_p_values(scores) < ALPHA) & (p_value < ALPHA)
    # Two entries that do not differ share no bar if a pair ranked between them differs.
    pairs = "; ".join(
        f"{board.ranks.columns[i]} and {board.ranks.columns[j]}"
        for i, j in combinations(range(n_entries), 2)
        if not differs[i, j] and differs[i : j + 1, i : j + 1].any()
    )
    exceptions = f"These share no bar, but do not differ either: {pairs}. " if pairs else ""
    caption = (
        f"Mean ranks with 95% intervals; ours are orange. Friedman's test gives p = {p_value:.2g}. "
        f"A bar joins models of which no pair differs at the {ALPHA:.0%} level, by Wilcoxon's "
        f"signed-rank test with Holm's correction. {exceptions}{footnote([board])}"
    )
    draw = partial(critical_difference, board, differs)
    return Picture(name, f"{board.title}: critical-difference diagram", caption, draw)
