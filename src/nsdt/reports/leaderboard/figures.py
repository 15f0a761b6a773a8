"""The leaderboard's figures: the critical-difference diagram, and score against cost."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter
from numpy.typing import NDArray

from nsdt.reports.leaderboard.board import TASKS, Board, Entry
from nsdt.reports.leaderboard.tables import entry_label
from nsdt.reports.pictures import BLUE, GREY, ORANGE, short
from nsdt.reports.statistics.intervals import seed_interval
from nsdt.reports.statistics.ranking import (
    ALPHA,
    friedman_p_value,
    pairwise_p_values,
    rank,
    undivided_spans,
)

OUR_MODELS = ("nsdt", "gnsdt", "ramp_rules")
COSTS = {"size": "conditions, splits or parameters", "fit_seconds": "seconds to fit"}
MARKERS = "osD^v<>PXh*p"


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
