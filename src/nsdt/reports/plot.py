"""`nsdt compare --plot`: a metric against another metric, or against a swept setting."""

import re
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from nsdt.errors import InputError
from nsdt.reports.compare import Runs, Sweep, as_words, recorded_metrics
from nsdt.reports.document import MARKERS, panel_grid, set_log_x, short
from nsdt.reports.runs import METRICS, data_suffix, flat_settings, main_metric
from nsdt.reports.statistics import seed_interval

MAX_SERIES = 12  # with more, the legend names only the models
MAX_TICKS = 8  # with more values of a numeric setting, the axis is a number line
LOG_RATIO = 30  # numbers that span this factor get a logarithmic axis


def _points(sweep: Sweep, x: str) -> pd.DataFrame:
    """One row for each setting and metric. A setting's `x` is text, and has no error."""
    rows, has_x = [], False
    for runs in sweep.settings:
        run = runs[0]
        settings = flat_settings(run) | sweep.distinguishing(run)
        if not (sweep.values(runs, x) if x in METRICS else x in settings):
            continue
        has_x = True
        place = _mean(sweep, runs, x) if x in METRICS else (settings[x], 0.0)
        for metric in sweep.metrics:
            if sweep.values(runs, metric):
                panel = run.dataset, data_suffix(run.data), metric or main_metric(run)
                names = run.model, _series(sweep, runs, x)
                rows.append((*panel, *names, *place, *_mean(sweep, runs, metric)))
    if not has_x:
        swept = {key for runs in sweep.settings for key in sweep.distinguishing(runs[0])}
        choices = [*sorted(swept - {"data"}), *recorded_metrics(sweep)]
        raise InputError(f"no run has {x!r}, given to --plot; choose from {', '.join(choices)}")
    if not rows:
        raise InputError(
            f"no run has both {x} and {sweep.label(sweep.metric)}; choose another --metric, such "
            f"as val_{main_metric(sweep.records[0])} for tuning trials"
        )
    columns = ["dataset", "suffix", "metric", "model", "series", "x", "x_error", "y", "y_error"]
    return pd.DataFrame(rows, columns=columns)


def plot(sweep: Sweep, x: str) -> Figure:
    """Draw a panel for each dataset and metric, and in it a point for each setting."""
    points = _points(sweep, x)
    legend = "series" if points["series"].nunique() <= MAX_SERIES else "model"
    styles: dict[Any, dict[str, Any]] = {
        name: {"color": f"C{i % 10}", "marker": MARKERS[i % len(MARKERS)]}
        for i, name in enumerate(sorted(set(points[legend])))
    }
    panels = points.groupby(["dataset", "metric"], sort=False)
    n_columns = 2 if len(panels) == 4 else 3
    figure = panel_grid(len(panels), n_columns, (3.6, 2.8), (1.8, 0.3 + 0.2 * len(styles)))
    for axes, ((dataset, metric), panel) in zip(figure.axes, panels, strict=True):
        placed = panel.assign(x=_place(axes, panel["x"], is_setting=x not in METRICS))
        for name, series in placed.groupby(legend, sort=False):
            is_curve = x not in METRICS and series["x"].is_unique and len(series) <= MAX_TICKS
            columns = series.sort_values(["x", "y"])[["x", "y", "y_error", "x_error"]].to_numpy().T
            axes.errorbar(*columns, ls="-" if is_curve else "", lw=1, **styles[name])
        axes.set(xlabel=sweep.label(x), ylabel=sweep.label(str(metric)))
        axes.set_title(short(dataset + panel["suffix"].iloc[0]))
        axes.grid()
    handles = [Line2D([], [], ls="", label=short(name, 70), **s) for name, s in styles.items()]
    title = "Means over runs, with 95% intervals where there are several"
    figure.legend(handles=handles, loc="outside lower center", frameon=False, title=title)
    return figure


def _series(sweep: Sweep, runs: Runs, x: str) -> str:
    """The model, its variant without a number (size_8 and size_16 are one), and other settings."""
    variant = re.sub(r"_\d+$", "", runs[0].variant)
    others = {key: value for key, value in sweep.distinguishing(runs[0]).items() if key != x}
    if x.startswith("dataset."):
        others.pop("data", None)
    words = (runs[0].model, "" if variant == "default" else variant, as_words(others))
    return " ".join(filter(None, words))


def _mean(sweep: Sweep, runs: Runs, metric: str | None) -> tuple[float, float]:
    """The mean, and the radius of its interval, which is 0 for a single run."""
    interval = seed_interval(sweep.values(runs, metric))
    return interval.estimate, interval.radius if interval.n_fits > 1 else 0.0


def _place(axes: Axes, values: pd.Series, is_setting: bool) -> pd.Series:
    """Set up the x axis, and return the values' positions. Of ticks, text comes after numbers."""
    numbers = pd.to_numeric(values, errors="coerce").fillna(float("inf"))
    if is_setting and (values.nunique() <= MAX_TICKS or numbers.max() == float("inf")):
        ticks = [text for _, text in sorted(set(zip(numbers, values, strict=True)))]
        axes.set_xticks(range(len(ticks)), [short(text, 16) for text in ticks])
        return values.map(ticks.index)
    if 0 < LOG_RATIO * numbers.min() <= numbers.max():
        set_log_x(axes)
        if numbers.max() < LOG_RATIO**2 * numbers.min():  # this may hold only one power of 10
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    return numbers
