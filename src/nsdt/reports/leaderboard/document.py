"""The leaderboard's figures and its report."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter
from numpy.typing import NDArray

from nsdt.errors import count_of
from nsdt.records.record import Record
from nsdt.reports.document import (
    BLUE,
    GREY,
    MARKERS,
    ORANGE,
    Block,
    Picture,
    Report,
    notice_sections,
    plain_style,
    save_figure,
    short,
    write_document,
)
from nsdt.reports.leaderboard.board import (
    TASKS,
    Board,
    Entry,
    claims_table,
    describe_runs,
    entry_label,
    failures_table,
    load_board,
    ranks_table,
    scores_table,
)
from nsdt.reports.runs import mixed_source_notices
from nsdt.reports.statistics import (
    ALPHA,
    friedman_p_value,
    pairwise_p_values,
    rank,
    seed_interval,
    undivided_spans,
)
from nsdt.reports.table import Table

OUR_MODELS = ("nsdt", "gnsdt", "ramp_rules")
COSTS = {"size": "conditions, splits or parameters", "fit_seconds": "seconds to fit"}
# With ten models, Wilcoxon's smallest p-value on fewer tables does not survive Holm's correction.
MIN_TABLES_TO_TEST = 11


def _by_rank(board: Board) -> Board:
    order = np.argsort(rank(board.scores).mean(axis=0), kind="stable")
    return replace(board, entries=[board.entries[i] for i in order])


def _differs(board: Board) -> NDArray[np.bool_]:
    """Whether the tests tell two entries apart, of shape (entries, entries)."""
    scores = board.scores
    return (pairwise_p_values(scores) < ALPHA) & (friedman_p_value(scores) < ALPHA)


def pairs_without_a_bar(board: Board) -> list[tuple[Entry, Entry]]:
    """The pairs that do not differ, yet share no bar because a pair between them does."""
    board = _by_rank(board)
    differs = _differs(board)
    return [
        (board.entries[i], board.entries[j])
        for i, j in combinations(range(len(differs)), 2)
        if not differs[i, j] and differs[i : j + 1, i : j + 1].any()
    ]


def critical_difference(board: Board) -> Figure:
    """One line for each model, at its mean rank. A bar joins those that no test tells apart."""
    board = _by_rank(board)
    scores, entries = board.scores, board.entries
    spans = undivided_spans(_differs(board))

    figure = Figure(figsize=(7, 0.9 + 0.24 * len(entries)))
    axes, bars = figure.subplots(1, 2, sharey=True, width_ratios=[6, 1])
    for line, (entry, ranks) in enumerate(zip(entries, rank(scores).T, strict=True)):
        interval = seed_interval(ranks.tolist())
        color = ORANGE if entry.model in OUR_MODELS else BLUE
        axes.errorbar(interval.estimate, line, xerr=interval.radius, fmt="o", ms=5, color=color)
    axes.set_yticks(range(len(entries)), [short(entry_label(board, e), 28) for e in entries])
    axes.set(xlim=(0.8, len(entries) + 0.2), ylim=(len(entries) - 0.5, -0.5))
    axes.set(xticks=range(1, len(entries) + 1), xlabel=f"mean rank on {len(scores)} tables")
    axes.grid(color="#eeeeee")
    for place, span in enumerate(spans):
        bars.plot([place, place], span, color="black", lw=3, solid_capstyle="round")
    bars.set(xlim=(-0.7, max(len(spans), 3) - 0.3), xticks=[], xlabel="not told\napart")
    bars.tick_params(left=False)
    bars.spines[:].set_visible(False)
    bars.grid(axis="y", color="#eeeeee")
    return figure


def _cost_panel(axes: Axes, board: Board, field: str) -> None:
    for i, (entry, score) in enumerate(zip(board.entries, board.scores.mean(axis=0), strict=True)):
        cost = board.median(entry, field)
        if cost and not np.isnan(score):
            color = ORANGE if entry.model in OUR_MODELS else BLUE
            label = short(entry_label(board, entry), 28)
            axes.plot(cost, score, MARKERS[i % len(MARKERS)], ms=7, color=color, label=label)
    axes.set(xscale="log", xlabel=COSTS[field])
    axes.xaxis.set_major_formatter(EngFormatter(sep="") if field == "size" else "{x:,.9g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(color=GREY, alpha=0.25)


def score_against_cost(board: Board, task: str) -> Figure:
    """The mean score against the median size, and against the median time to fit."""
    figure = Figure(figsize=(9, 3.2))
    panels = figure.subplots(1, len(COSTS), sharey=True)
    for axes, field in zip(panels, COSTS, strict=True):
        _cost_panel(axes, board, field)
    panels[0].set_ylabel(f"mean test {TASKS[task].metric_label}")
    lines = {line.get_label(): line for axes in panels[::-1] for line in axes.lines}
    figure.legend(handles=list(lines.values()), loc="outside right center", frameon=False)
    return figure


def _diagram(board: Board, name: str, folder: Path) -> Picture | str:
    if len(board.rows) < MIN_TABLES_TO_TEST or len(board.entries) < 3:
        (folder / f"{name}.png").unlink(missing_ok=True)
        return (
            f"This group is too small to test, which takes {MIN_TABLES_TO_TEST} tables and three "
            "models.\n"
        )
    save_figure(critical_difference(board), folder / f"{name}.png")
    pairs = "; ".join(f"{one} and {other}" for one, other in pairs_without_a_bar(board))
    exceptions = f"These share no bar, but do not differ either: {pairs}. " if pairs else ""
    return Picture(
        name,
        "Critical-difference diagram",
        f"Mean ranks with 95% intervals; ours are orange. Friedman's test gives p = "
        f"{friedman_p_value(board.scores):.2g}. A bar joins models of which no pair differs at the "
        f"{ALPHA:.0%} level, by Wilcoxon's signed-rank test with Holm's correction. "
        f"{exceptions}{describe_runs(board)}",
    )


def _costs(board: Board, task: str, folder: Path) -> Picture:
    name = f"cost_{task}"
    save_figure(score_against_cost(board, task), folder / f"{name}.png")
    return Picture(
        name,
        "Score against size and time",
        "The mean score and the median cost over the tables; ours are orange. A model that failed "
        f"on a table has no mean and no point. {describe_runs(board)}",
    )


def _sections(board: Board, folder: Path) -> dict[str, list[Block]]:
    """Draw the figures into `folder`, and return the report's content by heading."""
    sections: dict[str, list[Block]] = {}
    if (claims := claims_table(board)).rows:
        sections["Verdicts"] = [claims]
    if (failures := failures_table(board)).rows:
        sections["Failures"] = [failures]
    with plain_style():
        if len(board.tasks) > 1:
            ranks = ranks_table(board, "ranks", "Mean ranks on all tables")
            sections["All tables"] = [ranks, _diagram(board, "diagram", folder)]
        for task in board.tasks:
            part, label = board.of_task(task), TASKS[task].label
            sections[label] = [
                ranks_table(part, f"ranks_{task}", f"{label}: mean ranks"),
                _diagram(part, f"diagram_{task}", folder),
                _costs(part, task, folder),
                scores_table(part, task),
            ]
    return sections


def write_leaderboard(
    folder: Path, records: list[Record], damaged: list[str], budget: str | None
) -> Report:
    board, left_out = load_board(folder, records, budget)
    left_out = damaged + left_out
    mixed = mixed_source_notices(runs for row in board.rows for runs in row.runs.values())
    sections = notice_sections(left_out, mixed) | _sections(board, folder / "tables")
    tables = [block for blocks in sections.values() for block in blocks if isinstance(block, Table)]
    head = (
        f"# Leaderboard\n\nRendered by `nsdt tables` from {len(board.records):,} of the records "
        f"in `runs/`: {count_of(len(board.entries), 'model')} on "
        f"{count_of(len(board.rows), 'table')}.\n"
    )
    path = write_document(folder, head, sections, tables)
    return Report(path, {table.name: table for table in tables}, left_out, mixed)
