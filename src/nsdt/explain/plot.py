"""One column's effect over its distribution, drawn with Matplotlib."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nsdt.explain.effects import (
    Shape,
    beside_codes,
    outcome,
    row_weights,
    score_phrase,
    shapes,
    shares_of,
    table_effects,
)
from nsdt.rules.card import card
from nsdt.rules.model import RuleModel
from nsdt.rules.rule import used_columns
from nsdt.table.cells import find_name
from nsdt.table.columns import CategoricalColumn, Floats, NumericColumn

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_LEVELS = 25
N_BARS = 40
N_POINTS = 60
_BARS: dict[str, Any] = {"color": "0.85", "linewidth": 0}


def plot(model: RuleModel, name: str, X: Any, ax: Axes | None, sample_weight: Any = None) -> Axes:
    columns = {column.name: column for column in model.columns}
    column = columns[find_name(name, list(columns), "to plot")]
    reading = weight = values = None
    if X is not None:
        frame = model.frame(X)
        reading, weight = model.read(frame), row_weights(model, frame, sample_weight)
        values = reading.values.get(column.name)
        if values is None and column.name in frame:
            values = column.read(frame[column.name])
    flat = Shape(column, [], np.zeros(model.objective.n_outputs))
    shape = shapes(model, reading, weight).get(column.name, flat)
    from matplotlib import pyplot as plt  # slow to import

    ax = plt.subplots(layout="constrained")[1] if ax is None else ax
    labels = list(map(str, model.labels)) if len(flat.average) > 1 else ["effect"]
    bars = ax.twinx()
    bars.set(yticks=[], zorder=ax.get_zorder() - 1)
    ax.set_facecolor("none")
    if column.type == "numeric":
        drawn, handles = _curves(ax, bars, column, shape, values, weight)
    else:
        drawn, handles = _dots(ax, bars, column, shape, values, weight)
    if level := model.card_statistics.interval_level:
        bands = _bands(model, shape, drawn, handles)
        handles, labels = (
            handles + bands[:1],
            labels + [f"{level:.0%} interval of its table"][: len(bands)],
        )
    ax.axhline(0, color="0.5", linewidth=0.7)
    rows = "training rows" if values is None else "rows"
    is_weighted = model.sample_weight is not None if X is None else weight is not None
    keys = [*labels, f"{rows}, weighted" if is_weighted else rows]
    ax.legend([*handles, bars.patches[0]], list(map(_plain, keys)), frameon=False)
    is_joined = any({column.name} < used_columns([rule]).keys() for rule in model)
    estimate = "estimated " if X is None and is_joined else ""
    ax.set_ylabel(f"{estimate}effect on {score_phrase(model)}")
    ax.set_title(_plain(outcome(model)))
    is_date = column.type == "numeric" and column.is_date
    ax.set_xlabel(_plain(column.name) + (" (UTC)" if is_date else ""))
    return ax


def _bands(model: RuleModel, shape: Shape, values: NDArray[Any], lines: list[Any]) -> list[Any]:
    """Draw the intervals of the column's table in the card, which start from the table's base."""
    table = next((t for t in card(model).tables if t.column.name == shape.column.name), None)
    if table is None:
        return []
    _, lower, upper = table_effects(table, values) + shape.effects(np.array([table.base]))
    bands = []
    for line, low, high in zip(lines, lower, upper, strict=True):
        draw = line.axes.fill_between if shape.column.type == "numeric" else line.axes.vlines
        bands.append(draw(line.get_xdata(), low, high, color=line.get_color(), alpha=0.3))
    return bands


def _grid(column: NumericColumn, shape: Shape) -> Floats:
    """Return the values to draw: where the rows and the ramps are, without far outliers."""
    corners = shape.corners()
    margin = corners[-1] / 4 - corners[0] / 4 if len(corners) > 2 else np.inf
    low, high = max(column.low, corners[0] - margin), min(column.high, corners[-1] + margin)
    steps = np.nextafter(corners, -np.inf), np.nextafter(corners, np.inf)  # tables jump
    values = np.concatenate([np.linspace(low, high, N_POINTS), corners, *steps])
    return beside_codes(column, np.unique(values.clip(low, high)))


def _curves(
    ax: Axes, bars: Axes, column: NumericColumn, shape: Shape, values: Any, weight: Floats | None
) -> tuple[NDArray[Any], list[Any]]:
    """Draw the effect over the values, and a dashed line for each special value and for missing.

    Return the values drawn, and a line for each output.
    """
    grid = _grid(column, shape)
    place = _dates if column.is_date else np.asarray
    lines = [ax.plot(place(grid), effects)[0] for effects in shape.effects(grid)]
    if values is None:
        bounds = np.array([column.low, *column.edges, column.high]).clip(grid[0], grid[-1])
        below = np.append(0, shares_of(column)[: column.n_bins].cumsum())
        edges = np.linspace(grid[0], grid[-1], N_BARS + 1)
        heights = np.diff(np.append(0, np.interp(edges[1:], bounds, below)))
    else:
        is_amount = ~np.isnan(values) & ~np.isin(values, column.special)
        sizes = None if weight is None else weight[is_amount]
        amounts = values[is_amount].clip(grid[0], grid[-1])
        heights, edges = np.histogram(amounts, N_BARS, weights=sizes)
    bars.stairs(heights, place(edges), fill=True, **_BARS)
    names = [*map(column.format, column.special), "missing"]
    for code, name in enumerate(names, start=column.n_bins):
        if name != "missing" or column.missing_share:
            for line, effect in zip(lines, shape.of_codes()[:, code], strict=True):
                ax.axhline(effect, color=line.get_color(), linestyle="--", linewidth=0.9)
                ax.text(
                    0.99, effect, name, transform=ax.get_yaxis_transform(), ha="right", va="bottom"
                )
    return grid, lines


def _dots(
    ax: Axes,
    bars: Axes,
    column: CategoricalColumn,
    shape: Shape,
    values: Any,
    weight: Floats | None,
) -> tuple[NDArray[Any], list[Any]]:
    """Draw the levels that matter most, in the order of their effects. Return as `_curves`."""
    effects, shares = shape.of_codes(), shares_of(column)
    if values is not None:
        shares = np.bincount(values, weight, column.n_codes).astype(float)
    codes = np.flatnonzero((shares > 0) | (np.arange(column.n_codes) < len(column.levels)))
    matters = np.abs(effects).max(axis=0) * np.sqrt(shares)
    shown = codes[np.lexsort([-shares[codes], -matters[codes]])[:MAX_LEVELS]]
    shown = shown[np.argsort(effects[0, shown], kind="stable")]
    places, names = np.arange(len(shown)), [*column.levels, "(other)", "(missing)"]
    bars.bar(places, shares[shown], **_BARS)
    ax.set_xticks(places, [_plain(names[code]) for code in shown], rotation=45, ha="right")
    if len(codes) > len(shown):
        ax.set_title(f"{len(shown)} of {len(codes):,} levels", loc="right", fontsize="small")
    return shown, [ax.plot(places, of_output[shown], "o")[0] for of_output in effects]


def _dates(seconds: Floats) -> NDArray[np.datetime64]:
    return (seconds * 1e3).astype("datetime64[ms]")


def _plain(text: str) -> str:
    """Keep Matplotlib from reading a user's text as a formula."""
    return text.replace("$", r"\$")
