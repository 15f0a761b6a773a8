"""How well a model does on the labelled rows: its scores, and the plots that suit its task."""

from dataclasses import dataclass, field, replace

import numpy as np

from nsdt.explain.html import charts
from nsdt.explain.scores import MAX_MATRIX_CLASSES, ClassSummary, class_summaries
from nsdt.rules.model import RuleModel
from nsdt.rules.printing import amount_text
from nsdt.table.columns import Floats
from nsdt.table.rows import Rows
from nsdt.table.scores import AnyScores, confusion

MAX_CLOUD_ROWS = 600

_SHARES = ("0", "0.25", "0.5", "0.75", "1")


@dataclass(frozen=True)
class Plot:
    """A square with its diagonal. Both axes have the same evenly spaced ticks."""

    title: str
    x_title: str
    y_title: str
    ticks: tuple[str, ...] = _SHARES
    curve: str = ""  # the points of a line, with the area under it shaded
    dots: list[tuple[float, float, str]] = field(default_factory=list)  # joined; each with a tip
    cloud: list[list[float]] = field(default_factory=list)  # faint dots


@dataclass(frozen=True)
class Quality:
    model: AnyScores
    crisp: AnyScores  # of the rules read as true/false
    plots: list[Plot]
    classes: list[ClassSummary]  # empty unless there are many
    confusion: list[list[int]]  # empty unless those classes fit in a matrix


def quality(rules: RuleModel, actual: Rows, predictions: Floats, crisp: Floats) -> Quality:
    classes: list[ClassSummary] = []
    matrix: list[list[int]] = []
    match rules.objective.task:
        case "binary":
            plots = _binary_plots(actual, predictions[:, 1])
        case "multiclass":
            predicted = predictions.argmax(axis=1)
            counts = confusion(actual.y, predicted, len(rules.labels))
            classes = class_summaries(rules.labels, counts)
            matrix = counts.tolist() if len(counts) <= MAX_MATRIX_CLASSES else []
            dots = _share_dots(
                replace(actual, y=predicted == actual.y), predictions.max(axis=1), "right"
            )
            x_title = "probability of the predicted class"
            plots = [Plot("Calibration", x_title, "share right", dots=dots)]
        case "regression":
            has_log_link = rules.objective.link_name == "log"
            first = _concentration if has_log_link else _scatter
            plots = [*first(actual, predictions), _amount_calibration(actual, predictions)]
    return Quality(
        model=actual.score(predictions),
        crisp=actual.score(crisp),
        plots=plots,
        classes=classes,
        confusion=matrix,
    )


def _binary_plots(actual: Rows, probability: Floats) -> list[Plot]:
    dots = _share_dots(actual, probability, "positive")
    calibration = Plot("Calibration", "predicted probability", "share positive", dots=dots)
    if actual.y.min() == actual.y.max():
        return [calibration]
    curve = charts.roc_points(actual.y, probability)
    return [
        Plot("ROC curve", "false positive rate", "true positive rate", curve=curve),
        calibration,
    ]


def _share_dots(actual: Rows, probability: Floats, word: str) -> list[tuple[float, float, str]]:
    return [
        (round(100 * x, 1), round(100 * y, 1), f"{n:,} rows: {x:.1%} predicted, {y:.1%} {word}")
        for x, y, n in charts.calibration(actual.y, probability)
    ]


def _concentration(actual: Rows, predictions: Floats) -> list[Plot]:
    """Counts and skewed amounts are too noisy for a scatter plot, so show how they are ranked."""
    if not actual.y.any():
        return []
    weight = actual.score_weight
    curve = charts.concentration_points(actual.y, predictions, weight)
    x_title = (
        f"share of {'rows' if actual.exposure is None else 'exposure'}, highest predicted first"
    )
    return [Plot("Concentration curve", x_title, "share of the actual total", curve=curve)]


def _scatter(actual: Rows, predictions: Floats) -> list[Plot]:
    rows = np.random.default_rng(0).permutation(len(predictions))[:MAX_CLOUD_ROWS]
    ticks, places = _on_round_axes(np.column_stack([predictions[rows], actual.y[rows]]))
    title = "Each row" if len(rows) == len(predictions) else f"{len(rows)} random rows"
    return [Plot(title, "predicted", "actual", ticks, cloud=places)]


def _amount_calibration(actual: Rows, predictions: Floats) -> Plot:
    groups = charts.calibration(actual.y, predictions, actual.score_weight)
    ticks, places = _on_round_axes(np.array(groups)[:, :2])
    tips = [
        f"{n:,} rows: {amount_text(x)} predicted, {amount_text(y)} actual" for x, y, n in groups
    ]
    dots = [(x, y, tip) for (x, y), tip in zip(places, tips, strict=True)]
    return Plot("Calibration", "predicted mean", "actual mean", ticks, dots=dots)


def _on_round_axes(pairs: Floats) -> tuple[tuple[str, ...], list[list[float]]]:
    """Return ticks that span the (n_points, 2) pairs, and the pairs' places from 0 to 100."""
    ticks = charts.round_ticks(float(pairs.min()), float(pairs.max()))
    places = 100 * (pairs - ticks[0]) / (ticks[-1] - ticks[0])
    largest = max(map(abs, ticks))
    unit, suffix = next(((u, s) for u, s in ((1e9, "G"), (1e6, "M")) if largest >= u), (1, ""))
    labels = tuple(f"{tick / unit:z.10g}{suffix if tick else ''}" for tick in ticks)
    return labels, places.round(1).tolist()
