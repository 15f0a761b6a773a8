"""One column's effect over its distribution, drawn with Matplotlib."""

from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from nsdt.explain.shapes import Shape, shapes
from nsdt.explain.truths import shares_of
from nsdt.explain.words import outcome, score_phrase
from nsdt.rules.frames import frame_for
from nsdt.rules.ruleset import RuleSet
from nsdt.tabular.columns import CategoricalColumn, NumericColumn
from nsdt.tabular.names import find_name

MAX_LEVELS = 25
N_POINTS = 400
_BARS = {"color": "0.85", "linewidth": 0}


def plot(rules: RuleSet, name: str, X: Any, ax: Axes | None) -> Axes:
    columns = {column.name: column for column in rules.columns}
    column = columns[find_name(name, list(columns), "to plot")]
    flat = Shape(column, [], np.zeros(rules.objective.n_outputs))
    shape = shapes(rules, None if X is None else frame_for(rules, X)).get(column.name, flat)
    ax = plt.subplots(layout="constrained")[1] if ax is None else ax
    labels = list(map(str, rules.labels)) if len(flat.average) > 1 else ["effect"]
    bars = ax.twinx()
    bars.set(yticks=[], zorder=ax.get_zorder() - 1)
    ax.set_facecolor("none")
    if column.type == "numeric":
        handles = _curves(ax, bars, column, shape)
    else:
        handles = _dots(ax, bars, column, shape)
    ax.axhline(0, color="0.5", linewidth=0.7)
    shown = [*handles, bars.containers[0]]
    ax.legend(shown, list(map(_plain, [*labels, "training rows"])), frameon=False)
    ax.set_ylabel(f"effect on {score_phrase(rules)}")
    ax.set_title(_plain(outcome(rules)))
    is_date = column.type == "numeric" and column.is_date
    ax.set_xlabel(_plain(column.name) + (" (UTC)" if is_date else ""))
    return ax


def _curves(ax: Axes, bars: Axes, column: NumericColumn, shape: Shape) -> list[Any]:
    """Draw the values at their places, and special and missing values to the right of them."""
    corners, shares = shape.corners(), shares_of(column)
    bounds = np.array([column.low, *column.edges, column.high]).clip(column.low, column.high)
    place, value_at = _axis(bounds)
    grid = np.union1d(corners, value_at(np.linspace(0, 1, N_POINTS)))
    grid = grid[~np.isin(grid, column.special)]
    lines = [ax.plot(place(grid), effects)[0] for effects in shape.effects(grid)]

    ends = place(bounds)
    widths = np.diff(ends).clip(0.02)
    bars.bar((ends[:-1] + ends[1:]) / 2, shares[: column.n_bins] / widths, widths, **_BARS)
    names = [*map(column.format, column.special), "missing"]
    beside = 1.12 + 0.12 * np.arange(len(names))
    bars.bar(beside, shares[column.n_bins :] / 0.06, 0.06, **_BARS)
    for line, effects in zip(lines, shape.of_codes(), strict=True):
        ax.plot(beside, effects[column.n_bins :], "o", color=line.get_color())
    ticks = _ticks(column, bounds, place)
    labels = [column.format(tick)[: 10 if column.is_date else None] for tick in ticks]
    ax.set_xticks([*place(ticks), *beside], [*labels, *names])
    return lines
