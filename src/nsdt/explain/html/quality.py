"""The report's scores on the labelled rows, and their plots.

Each point of a plot is a group of at least MIN_SHARED_ROWS rows, so no row can be read from it.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from nsdt.explain.html.charts import Sizes, points, round_ticks
from nsdt.explain.scores import (
    MAX_MATRIX_CLASSES,
    ClassSummary,
    class_counts,
    class_summaries,
    has_shares,
)
from nsdt.rules.printing import amount_text
from nsdt.table.columns import Floats
from nsdt.table.rows import Rows
from nsdt.table.schema import MIN_SHARED_ROWS
from nsdt.table.scores import AnyScores

N_CURVE_POINTS = 200
N_DOTS, ROWS_PER_DOT = 10, 20
MAX_CELLS = 25  # along each side of the grid of actual against predicted amounts


@dataclass(frozen=True)
class Plot:
    """A square with its diagonal. Both axes have the same evenly spaced ticks."""

    title: str
    x_title: str
    y_title: str
    ticks: tuple[str, ...] = ("0", "0.25", "0.5", "0.75", "1")
    curve: str = ""  # the points of a line, with the area under it shaded
    dots: list[tuple[float, float, str]] = field(default_factory=list)  # joined; each with a tip
    cells: list[tuple[float, float, float, float]] = field(default_factory=list)  # x, y, side, ink


@dataclass(frozen=True)
class Quality:
    model: AnyScores
    crisp: AnyScores  # of the rules read as true/false
    plots: list[Plot]
    classes: list[ClassSummary]  # empty unless there are many
    confusion: list[list[float]]  # empty unless those classes fit in a matrix


def quality(actual: Rows, n_rows: NDArray[np.intp], predictions: Floats, crisp: Floats) -> Quality:
    """`n_rows` has the number of rows that each one stands for."""
    sizes = Sizes(actual.score_weight, n_rows)
    scores = Quality(actual.score(predictions), actual.score(crisp), [], [], [])
    if actual.objective.n_outputs > 1:
        counts = class_counts(actual, predictions)
        is_right, confidence = predictions.argmax(axis=1) == actual.y, predictions.max(axis=1)
        x_title = "probability of the predicted class"
        return replace(
            scores,
            plots=[_share_calibration(is_right, confidence, sizes, x_title, "right")],
            classes=class_summaries(actual.target.labels, counts),
            confusion=counts.tolist() if len(counts) <= MAX_MATRIX_CLASSES else [],
        )
    y, predicted = actual.y.astype(float), actual.objective.targets_from(predictions)[0]
    if actual.target.labels:
        calibration = _share_calibration(y, predicted, sizes, "predicted probability", "positive")
        return replace(scores, plots=[*_roc(y, predicted, sizes), calibration])
    if actual.objective.link_name == "log":  # such amounts are too skewed for a grid
        first = _concentration(y, predicted, sizes, actual.exposure is not None)
    else:
        first = _density(y, predicted, sizes)
    return replace(scores, plots=[*first, _amount_calibration(y, predicted, sizes)])


def ranked_groups(predicted: Floats, sizes: Sizes, n_groups: int) -> NDArray[np.intp]:
    """Number groups of about equal weight, from the lowest prediction. Ties stay together.

    >>> ranked_groups(np.arange(12.0), Sizes(np.ones(12), np.ones(12)), 6).tolist()
    [0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1]
    """
    _, rank = np.unique(predicted, return_inverse=True)
    weights = np.bincount(rank, sizes.weight)
    part = (n_groups * (weights.cumsum() - weights / 2) / weights.sum()).astype(int)[rank]
    # A part joins the next if it has too few rows, or is a sliver beside a tie.
    least = np.array([weights.sum() / n_groups / 4, MIN_SHARED_ROWS])
    numbers, n_full, filled = [], 0, np.zeros(2)
    for size in np.column_stack([np.bincount(part, column) for column in sizes]):
        numbers.append(n_full)
        filled += size
        if (filled >= least).all():
            n_full, filled = n_full + 1, np.zeros(2)
    return np.minimum(numbers, max(n_full - 1, 0))[part]


def calibration(y: Floats, predicted: Floats, sizes: Sizes) -> list[tuple[float, float, int]]:
    """Return the mean prediction, the mean of `y` and the number of rows of each group."""
    n_dots = int(np.clip(sizes.n_rows.sum() // ROWS_PER_DOT, 1, N_DOTS))
    group = ranked_groups(predicted, sizes, n_dots)
    weights = np.bincount(group, sizes.weight)
    means = (np.bincount(group, sizes.weight * part) / weights for part in (predicted, y))
    return list(zip(*means, np.bincount(group), strict=True))


def _share_calibration(y: Floats, predicted: Floats, sizes: Sizes, x_title: str, word: str) -> Plot:
    dots = [
        (round(100 * p, 1), round(100 * s, 1), f"{n:,} rows: {p:.1%} predicted, {s:.1%} {word}")
        for p, s, n in calibration(y, predicted, sizes)
    ]
    return Plot("Calibration", x_title, f"share {word}", dots=dots)


def _amount_calibration(y: Floats, predicted: Floats, sizes: Sizes) -> Plot:
    groups = calibration(y, predicted, sizes)
    means = np.array(groups)[:, :2]
    ticks = round_ticks(float(means.min()), float(means.max()))
    places = (100 * (means - ticks[0]) / (ticks[-1] - ticks[0])).round(1).tolist()
    dots = [
        (left, up, f"{n:,} rows: {amount(p)} predicted, {amount(mean)} actual")
        for (left, up), (p, mean, n) in zip(places, groups, strict=True)
    ]
    return Plot("Calibration", "predicted mean", "actual mean", _tick_labels(ticks), dots=dots)


def _roc(y: Floats, predicted: Floats, sizes: Sizes) -> list[Plot]:
    if not (has_shares(y * sizes.weight) and has_shares((1 - y) * sizes.weight)):
        return []
    curve = _cumulative(1 - y, y, predicted, sizes)
    return [Plot("ROC curve", "false positive rate", "true positive rate", curve=curve)]


def _concentration(y: Floats, predicted: Floats, sizes: Sizes, has_exposure: bool) -> list[Plot]:
    if not has_shares(y * sizes.weight):
        return []
    x_title = f"share of {'exposure' if has_exposure else 'rows'}, highest predicted first"
    curve = _cumulative(np.ones(len(y)), y, predicted, sizes)
    return [Plot("Concentration curve", x_title, "share of the actual total", curve=curve)]


def _cumulative(x: Floats, y: Floats, predicted: Floats, sizes: Sizes) -> str:
    """Draw the share of the total of `y` against that of `x`, the highest predictions first."""
    group = ranked_groups(-predicted, sizes, N_CURVE_POINTS)
    totals = [np.bincount(group + 1, sizes.weight * part).cumsum() for part in (x, y)]
    return points(*(total / total[-1] for total in totals))


def _density(y: Floats, predicted: Floats, sizes: Sizes) -> list[Plot]:
    """Shade a grid by its share of the rows. Cells at the border also hold the rows beyond."""
    if not (ends := sizes.bulk(y) + sizes.bulk(predicted)):
        return []
    ticks = round_ticks(min(ends), max(ends))
    n_cells = int(np.clip(np.sqrt(sizes.n_rows.sum() / MIN_SHARED_ROWS), 2, MAX_CELLS))
    edges = np.linspace(ticks[0], ticks[-1], n_cells + 1)[1:-1]
    cell = edges.searchsorted(predicted) * n_cells + edges.searchsorted(y)
    shares, side = sizes.shares(cell, n_cells**2).reshape(n_cells, n_cells), 100 / n_cells
    cells = [
        (i * side, j * side, side, (shares[i, j] / shares.max()) ** 0.5)
        for i, j in np.argwhere(shares)
    ]
    title = "Actual against predicted"
    return [Plot(title, "predicted", "actual", _tick_labels(ticks), cells=cells)] if cells else []


def _tick_labels(ticks: list[float]) -> tuple[str, ...]:
    largest = max(map(abs, ticks))
    unit, suffix = next(((u, s) for u, s in ((1e9, "G"), (1e6, "M")) if largest >= u), (1, ""))
    return tuple(f"{tick / unit:z,.12g}{suffix if tick else ''}" for tick in ticks)


def amount(value: float, digits: int = 4) -> str:
    """Print significant digits, with separators of thousands.

    >>> amount(439226.2), amount(0.00007593331), amount(1234.56, 6)
    ('439,226', '0.00007593', '1,234.56')
    """
    text = amount_text(value, digits)
    return f"{float(text):,}".removesuffix(".0") if abs(value) >= 1000 else text
