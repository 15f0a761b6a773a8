"""One column's effect over its distribution, drawn with Matplotlib."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.explain.effects import Shape, outcome, score_phrase, shapes, shares_of
from nsdt.rules.model import RuleModel
from nsdt.table.cells import find_name
from nsdt.table.columns import CategoricalColumn, Floats, NumericColumn

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_LEVELS = 25
N_BARS = 40
_BARS: dict[str, Any] = {"color": "0.85", "linewidth": 0}


def plot(rules: RuleModel, name: str, X: Any, ax: Axes | None) -> Axes:
    columns = {column.name: column for column in rules.columns}
    column = columns[find_name(name, list(columns), "to plot")]
    flat = Shape(column, [], np.zeros(rules.objective.n_outputs))
    frame = None if X is None else rules.frame(X)
    cells = None if frame is None else frame.get(column.name)
    shape = shapes(rules, frame).get(column.name, flat)
    from matplotlib import pyplot as plt  # slow to import

    ax = plt.subplots(layout="constrained")[1] if ax is None else ax
    labels = list(map(str, rules.labels)) if len(flat.average) > 1 else ["effect"]
    bars = ax.twinx()
    bars.set(yticks=[], zorder=ax.get_zorder() - 1)
    ax.set_facecolor("none")
    if column.type == "numeric":
        handles = _curves(ax, bars, column, shape, cells)
    else:
        handles = _dots(ax, bars, column, shape, cells)
    ax.axhline(0, color="0.5", linewidth=0.7)
    keys = [*labels, "training rows" if cells is None else "rows"]
    ax.legend([*handles, bars.patches[0]], list(map(_plain, keys)), frameon=False)
    ax.set_ylabel(f"effect on {score_phrase(rules)}")
    ax.set_title(_plain(outcome(rules)))
    is_date = column.type == "numeric" and column.is_date
    ax.set_xlabel(_plain(column.name) + (" (UTC)" if is_date else ""))
    return ax


def _curves(
    ax: Axes, bars: Axes, column: NumericColumn, shape: Shape, cells: pd.Series | None
) -> list[Any]:
    """Draw the effect over the values, and a dashed line for each special value and for missing."""
    grid = shape.grid()
    place = _dates if column.is_date else np.asarray
    lines = [ax.plot(place(grid), effects)[0] for effects in shape.effects(grid)]
    if cells is None:
        bounds = np.array([column.low, *column.edges, column.high]).clip(grid[0], grid[-1])
        below = np.append(0, shares_of(column)[: column.n_bins].cumsum())
        edges = np.linspace(grid[0], grid[-1], N_BARS + 1)
        heights = np.diff(np.append(0, np.interp(edges[1:], bounds, below)))
    else:
        values = column.read(cells)
        amounts = values[~np.isnan(values) & ~np.isin(values, column.special)]
        heights, edges = np.histogram(amounts.clip(grid[0], grid[-1]), N_BARS)
    bars.stairs(heights, place(edges), fill=True, **_BARS)
    names = [*map(column.format, column.special), "missing"]
    for code, name in enumerate(names, start=column.n_bins):
        if name != "missing" or column.missing_share:
            for line, effect in zip(lines, shape.of_codes()[:, code], strict=True):
                ax.axhline(effect, color=line.get_color(), linestyle="--", linewidth=0.9)
                ax.text(
                    0.99, effect, name, transform=ax.get_yaxis_transform(), ha="right", va="bottom"
                )
    return lines


def _dots(
    ax: Axes, bars: Axes, column: CategoricalColumn, shape: Shape, cells: pd.Series | None
) -> list[Any]:
    """Draw the levels that matter most, in the order of their effects."""
    effects, shares = shape.of_codes(), shares_of(column)
    if cells is not None:
        shares = np.bincount(column.read(cells), minlength=column.n_codes) / len(cells)
    codes = np.flatnonzero((shares > 0) | (np.arange(column.n_codes) < len(column.levels)))
    matters = (np.abs(effects).max(axis=0) + 1e-9) * np.sqrt(shares)
    shown = codes[np.argsort(-matters[codes], kind="stable")[:MAX_LEVELS]]
    shown = shown[np.argsort(effects[0, shown], kind="stable")]
    places, names = np.arange(len(shown)), [*column.levels, "(other)", "(missing)"]
    bars.bar(places, shares[shown], **_BARS)
    ax.set_xticks(places, [_plain(names[code]) for code in shown], rotation=45, ha="right")
    if len(codes) > len(shown):
        ax.set_title(f"{len(shown)} of {len(codes):,} levels", loc="right", fontsize="small")
    return [ax.plot(places, of_output[shown], "o")[0] for of_output in effects]


def _dates(seconds: Floats) -> NDArray[np.datetime64]:
    return (seconds * 1e3).astype("datetime64[ms]")


def _plain(text: str) -> str:
    """Keep Matplotlib from reading a user's text as a formula."""
    return text.replace("$", r"\$")
