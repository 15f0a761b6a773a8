"""The figure that answers "which model?": the score against the size of what must be read."""

from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from scipy.optimize import isotonic_regression

from nsdt.reports.document import GREY, ORANGE, Block, Picture, set_log_x, short
from nsdt.reports.leaderboard.board import Board, Entry, footnote
from nsdt.reports.runs import measure
from nsdt.reports.table import FAILED, NOT_APPLICABLE, Cell, Number, Table, number

# Readable, though they have neither rules nor splits.
ADDITIVE = ("linear", "ebm", "ebm_defaults", "aplr")
LINE_HEIGHT = 11  # of a label, in points
# Where a point's label is tried, in order: distances in points, and directions.
DISTANCES = range(10, 120, 5)
DIRECTIONS = [(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (1, 1), (-1, -1), (-1, 1)]
SIZE_RULE = (
    "Size counts one for each time the model tests or weighs a column: a rule's condition, a "
    "tree's split, a linear coefficient, each hinge or factor of an APLR term, or a cell of an EBM "
    "table. It is the median over the tables. An EBM is read as plots, so its count overstates the "
    "effort."
)


@dataclass(frozen=True)
class Standing:
    entry: Entry
    size: float | None  # None for a black box
    gaps: pd.Series  # on each table, its score minus the reference's; NaN after a failure

    @property
    def gap(self) -> float:
        return float(self.gaps.median(skipna=False))

    @property
    def xy(self) -> tuple[float, float]:
        return max(self.size or 1, 1), self.gap  # a logarithmic axis has no 0


def standings(board: Board) -> list[Standing]:
    """Each entry's size and gaps, on the tables where the reference has a score."""
    scores = board.scores.dropna(subset=[board.reference])
    found = []
    for entry in board.entries:
        runs = [run for row in board.rows for run in row.runs.get(entry, [])]
        has_rules = any(measure(run, "n_conditions") is not None for run in runs)
        size = board.median(entry, "size") if has_rules or entry.model in ADDITIVE else None
        found.append(Standing(entry, size, scores[entry] - scores[board.reference]))
    return sorted(found, key=lambda each: np.nan_to_num(-each.gap, nan=np.inf))


def _points_and_lines(board: Board) -> tuple[list[Standing], list[Standing]]:
    shown = [each for each in standings(board) if not np.isnan(each.gap)]
    return [e for e in shown if e.size is not None], [e for e in shown if e.size is None]


def _curve(points: list[Standing]) -> list[tuple[float, float]]:
    """Ramp rules at each size."""
    return sorted(each.xy for each in points if each.entry.model == "ramp_rules")


def _table(boards: list[Board], caption: str) -> Table:
    rows: list[list[Cell]] = []
    for board in boards:
        for each in standings(board):
            gaps = (each.gap, each.gaps.mean(), each.gaps.min())
            cells = [
                FAILED if np.isnan(each.gap) else Number(g, digits=4, signed=True) for g in gaps
            ]
            group = board.title if len(boards) > 1 else NOT_APPLICABLE
            rows.append([group, board.label(each.entry), number(each.size, 0), *cells])
    header = ["Tables", "Model", "Size", "Median gap", "Mean gap", "Worst gap"]
    table = Table("which_model", "Gaps and sizes", caption, header, rows, boards[0].budget)
    return table.without_unused_columns()


def _label_lines(axes: Axes, board: Board, lines: list[Standing]) -> None:
    """Name the lines in the right margin, each as near its line as a full row of text allows."""
    if not lines:
        return
    lines = sorted(lines, key=lambda each: each.gap)
    to_points = 72 / axes.figure.dpi
    heights = np.array([axes.transData.transform((1, each.gap))[1] for each in lines]) * to_points
    steps = LINE_HEIGHT * np.arange(len(lines))
    spread = isotonic_regression(heights - steps).x + steps
    spread -= max(0, spread[-1] - axes.bbox.y1 * to_points)
    leader = {"arrowstyle": "-", "color": GREY, "lw": 0.8, "relpos": (0, 0.5), "patchA": None}
    for each, shift in zip(lines, spread - heights, strict=True):
        axes.annotate(
            short(board.label(each.entry), 14),
            (1, each.gap),
            (12, shift),
            xycoords=axes.get_yaxis_transform(),
            textcoords="offset points",
            va="center",
            color="dimgrey",
            arrowprops=leader | {"shrinkB": 0},
        )


def _label_points(axes: Axes, board: Board, points: list[Standing]) -> None:
    """Put each label at the nearest place in the panel that covers no point, curve or label."""
    taken = [Bbox(axes.transData.transform([each.xy, each.xy])).padded(10) for each in points]
    if curve := _curve(points):
        start, end = axes.transData.transform([curve[0], curve[-1]])
        taken += [Bbox([spot, spot]).padded(2) for spot in np.linspace(start, end)]
    backing = {"color": "white", "pad": 0, "alpha": 0.85}
    for each in sorted(points, key=lambda each: -len(str(each.entry))):  # long ones fit least
        name, xy, color = short(board.label(each.entry), 28), each.xy, each.entry.color
        text = axes.annotate(
            name.replace(", ", ",\n"), xy, (0, 0), textcoords="offset points", c=color, bbox=backing
        )
        for distance, (dx, dy) in product(DISTANCES, DIRECTIONS):
            text.set_position((distance * dx, distance * dy))
            text.set(ha=("center", "left", "right")[dx], va=("center", "bottom", "top")[dy])
            box = text.get_window_extent().padded(1)
            is_inside = all(axes.bbox.contains(*corner) for corner in box.corners())
            if is_inside and not box.count_overlaps(taken):
                break
        taken.append(box)
        leader = {"arrowstyle": "-", "color": color, "lw": 0.6, "shrinkA": 1}
        axes.annotate("", xy, text.xyann, textcoords="offset points", arrowprops=leader)


def draw(boards: list[Board]) -> Figure:
    """A panel for each board. The layout is fixed, since the labels are placed by their extents."""
    figure = Figure(figsize=(10, 6))
    figure.set_layout_engine("none")
    margins = {"left": 0.075, "right": 0.885, "bottom": 0.12, "top": 0.955, "wspace": 0.4}
    figure.subplots(1, len(boards), sharex=True, sharey=True, gridspec_kw=margins)
    panels = [(a, b, *_points_and_lines(b)) for a, b in zip(figure.axes, boards, strict=True)]
    for axes, board, points, lines in panels:
        for each in lines:
            axes.axhline(each.gap, color=GREY, lw=0.8)
            axes.update_datalim([each.xy], updatex=False)
        for each in points:
            axes.plot(*each.xy, "o", ms=6, color=each.entry.color, zorder=4)
        if curve := _curve(points):
            axes.plot(*zip(*curve, strict=True), color=ORANGE, lw=1.2)
        set_log_x(axes)
        axes.margins(0.16, 0.06)
        axes.set(title=board.extent, xlabel="size of what must be read (log scale)")
    figure.axes[0].set_ylabel(f"median gap in test score to {_references(boards)}")
    figure.text(0.5, 0.015, f"Lines are black boxes. {footnote(boards)}", ha="center", size=8)
    figure.axes[0].autoscale_view()
    for axes, board, points, lines in panels:
        _label_lines(axes, board, lines)
        _label_points(axes, board, points)
    return figure


def _references(boards: list[Board]) -> str:
    return " and then ".join(dict.fromkeys(str(board.reference) for board in boards))


def which_model(boards: list[Board]) -> list[Block]:
    """The figure, and the table of its numbers."""
    gap = (
        "A gap is the test score on one table (AUC, accuracy or R², by its task) minus that of "
        f"{_references(boards)}."
    )
    caption = (
        "Higher is more accurate, and further left is less to read. A point is a model that can be "
        "read, and ours are orange. A line is a black box, or any other model without rules or a "
        f"single tree. {gap} {SIZE_RULE} {footnote(boards)}"
    )
    note = (
        f"{gap} The figure shows the median gap, which hides the worst tables, and the median "
        f"size. A model that failed on a table is not in it. {footnote(boards)}"
    )
    picture = Picture("which_model", "Accuracy against size", caption, partial(draw, boards))
    return [picture, _table(boards, note)]
