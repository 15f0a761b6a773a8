"""The leaderboard's figures: the critical-difference diagram, and score against cost."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from nsdt.reports.leaderboard.board import TASKS, Board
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


def critical_difference(board: Board) -> Figure:
    """One line for each model, at its mean rank. A bar joins those that no test tells apart."""
    scores = board.scores
    order = np.argsort(rank(scores).mean(axis=0), kind="stable")
    scores, entries = scores[:, order], [board.entries[i] for i in order]
    differs = (pairwise_p_values(scores) < ALPHA) & (friedman_p_value(scores) < ALPHA)
    spans = undivided_spans(differs)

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
    bars.set(xlim=(-0.7, max(len(spans), 3) - 0.3), xticks=[], xlabel="not told apart")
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
    axes.xaxis.set_major_formatter("{x:,.9g}")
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
