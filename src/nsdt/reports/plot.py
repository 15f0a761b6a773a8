"""`nsdt compare --plot`: a metric against another metric, or against a swept setting."""

import math
import re
from itertools import product
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from nsdt.errors import InputError
from nsdt.reports.compare import Runs, Sweep, as_words, recorded_metrics
from nsdt.reports.document import MARKERS, plain_style, save_figure, short
from nsdt.reports.runs import METRICS, data_suffix, flat_settings, group_by, main_metric
from nsdt.reports.statistics import seed_interval

MAX_SERIES = 12  # with more, the legend names only the models
MAX_TICKS = 8  # with more values of a numeric setting, the axis is a number line
LOG_RATIO = 30  # numbers that span this factor get a logarithmic axis
PANEL_COLUMNS = 3


def write_plot(sweep: Sweep, x: str, path: Path) -> None:
    with plain_style():
        save_figure(plot(sweep, x.removeprefix("test_")), path)


def plot(sweep: Sweep, x: str) -> Figure:
    """Draw a panel for each dataset and metric, and in it a point for each setting."""
    settings = [runs for runs in sweep.settings if _has_x(sweep, runs, x)]
    if not settings:
        swept = {key for runs in sweep.settings for key in sweep.distinguishing(runs[0])}
        choices = [*sorted(swept - {"data"}), *recorded_metrics(sweep)]
        raise InputError(f"no run has {x!r}, given to --plot; choose from {', '.join(choices)}")
    panels = {
        (name, metric or main_metric(found[0][0])): found
        for (name, same), metric in product(
            group_by(settings, lambda runs: runs[0].dataset).items(), sweep.metrics
        )
        if (found := [runs for runs in same if sweep.values(runs, metric)])
    }
    if not panels:
        raise InputError(
            f"no run has both {x} and {sweep.label(sweep.metric)}; choose another --metric, such "
            f"as val_{main_metric(settings[0][0])} for tuning trials"
        )
    shown = [runs for found in panels.values() for runs in found]
    names = {id(runs): _series(sweep, runs, x) for runs in shown}
    if len(set(names.values())) > MAX_SERIES:
        names = {id(runs): runs[0].model for runs in shown}
    styles: dict[str, dict[str, Any]] = {
        name: {"color": f"C{i % 10}", "marker": MARKERS[i % len(MARKERS)]}
        for i, name in enumerate(sorted(set(names.values())))
    }

    n_columns = 2 if len(panels) == 4 else min(len(panels), PANEL_COLUMNS)
    n_rows = math.ceil(len(panels) / n_columns)
    figure = Figure(figsize=(1.8 + 3.6 * n_columns, 0.3 + 0.2 * len(styles) + 2.8 * n_rows))
    for index, ((dataset, metric), found) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(n_rows, n_columns, index)
        places = _places(axes, sweep, found, x)
        for name, series in group_by(found, lambda runs: names[id(runs)]).items():
            points = sorted((*places[id(runs)], *_mean(sweep, runs, metric)) for runs in series)
            xs, x_errors, ys, y_errors = zip(*points, strict=True)
            is_curve = x not in METRICS and len(set(xs)) == len(xs) <= MAX_TICKS
            axes.errorbar(
                xs, ys, y_errors, x_errors, ls="-" if is_curve else "", lw=1, **styles[name]
            )
        axes.set(xlabel=sweep.label(x), ylabel=sweep.label(metric))
        axes.set_title(short(dataset + data_suffix(found[0][0].data)))
        axes.grid(color="#eeeeee")
    handles = [Line2D([], [], ls="", label=short(name, 70), **s) for name, s in styles.items()]
    title = "Means over runs, with 95% intervals where there are several"
    figure.legend(handles=handles, loc="outside lower center", frameon=False, title=title)
    return figure


def _has_x(sweep: Sweep, runs: Runs, x: str) -> bool:
    return bool(sweep.values(runs, x)) if x in METRICS else _setting(sweep, runs, x) is not None


def _setting(sweep: Sweep, runs: Runs, key: str) -> str | None:
    return (flat_settings(runs[0]) | sweep.distinguishing(runs[0])).get(key)


def _series(sweep: Sweep, runs: Runs, x: str) -> str:
    """The model, its variant without a number (size_8 and size_16 are one), and other settings."""
    variant = re.sub(r"_\d+$", "", runs[0].variant)
    others = {key: value for key, value in sweep.distinguishing(runs[0]).items() if key != x}
    if x.startswith("dataset."):
        others.pop("data", None)
    words = (runs[0].model, "" if variant == "default" else variant, as_words(others))
    return " ".join(filter(None, words))


def _mean(sweep: Sweep, runs: Runs, metric: str) -> tuple[float, float]:
    """The mean, and the radius of its interval, which is 0 for a single run."""
    interval = seed_interval(sweep.values(runs, metric))
    return interval.estimate, interval.radius if interval.n_fits > 1 else 0.0


def _as_number(text: str) -> float:
    """Text that is no number sorts last."""
    try:
        return float(text)
    except ValueError:
        return math.inf


def _places(axes: Axes, sweep: Sweep, found: list[Runs], x: str) -> dict[int, tuple[float, float]]:
    """Set up the x axis. Return each setting's position and its error, by the setting's id."""
    if x in METRICS:
        places = {id(runs): _mean(sweep, runs, x) for runs in found}
    else:
        texts = {id(runs): _setting(sweep, runs, x) or "" for runs in found}
        ticks = sorted(set(texts.values()), key=lambda text: (_as_number(text), text))
        if len(ticks) <= MAX_TICKS or math.isinf(_as_number(ticks[-1])):
            axes.set_xticks(range(len(ticks)), [short(text, 16) for text in ticks])
            return {key: (ticks.index(text), 0.0) for key, text in texts.items()}
        places = {key: (float(text), 0.0) for key, text in texts.items()}
    positions = [position for position, _ in places.values()]
    if 0 < LOG_RATIO * min(positions) <= max(positions):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:,.9g}")  # the default is math text, which is off
        axes.xaxis.set_minor_formatter("")
    return places
