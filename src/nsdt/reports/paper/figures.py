"""The report's figures."""

import math
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from nsdt.reports.labels import PAPER_MODELS, model_label
from nsdt.reports.paper import sizes
from nsdt.reports.paper.explainability import OPERATORS, SHOWN_FIT, nodes
from nsdt.reports.paper.results import Results
from nsdt.reports.paper.values import PAPER_ACCURACY, PAPER_DATASETS
from nsdt.reports.pictures import BLUE, GREY, ORANGE, Picture, plain_style, save_figure, short
from nsdt.reports.table import Number
from nsdt.rules.conditions import BinTable
from nsdt.ruleset import RuleSet

SIZE_LINES = [(BLUE, "o"), (ORANGE, "s"), ("#5f8a3a", "^"), ("#8b5aa6", "v"), (GREY, "D")]
REFERENCE_LINES = {"lightgbm": "--", "ebm": ":"}


def _accuracy_panel(axes: Axes, results: Results, dataset: str) -> None:
    models = results.models()
    for row, model in enumerate(models):
        score = results.score(dataset, model)
        if isinstance(score, Number):
            axes.errorbar(score.value, row, xerr=score.spread, fmt="o", ms=4, color=BLUE)
        if in_paper := PAPER_ACCURACY.get((dataset, model)):
            axes.plot(in_paper, row, "D", ms=6, mfc="none", color=ORANGE)
    n_in_paper = sum(model in PAPER_MODELS for model in models)
    if 0 < n_in_paper < len(models):
        axes.axhline(n_in_paper - 0.5, color=GREY, lw=0.8, ls="--")
    axes.set_yticks(range(len(models)), [short(model_label(model), 24) for model in models])
    axes.set(ylim=(len(models) - 0.5, -0.5), title=short(results.label(dataset)))
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.grid(color="#eeeeee")


def _panel_per_dataset(
    draw: Callable[[Axes, Results, str], None], results: Results, datasets: list[str], height: float
) -> Figure:
    n_columns = min(len(datasets), 2)
    n_rows = math.ceil(len(datasets) / n_columns)
    figure = Figure(figsize=(4 * n_columns, 0.3 + n_rows * height))
    for index, dataset in enumerate(datasets, start=1):
        draw(figure.add_subplot(n_rows, n_columns, index), results, dataset)
    return figure


def _accuracy_figure(results: Results) -> Figure:
    height = 0.7 + 0.2 * len(results.models())
    figure = _panel_per_dataset(_accuracy_panel, results, results.datasets, height)
    key = f"● these runs, {results.budget} budget"
    if any(dataset in PAPER_DATASETS for dataset in results.datasets):
        key += "   ◇ the paper"
    figure.supxlabel(f"Balanced accuracy   {key}", size=9)
    return figure


def _size_panel(axes: Axes, results: Results, dataset: str) -> None:
    styles = cycle(SIZE_LINES)
    for label, curve in sizes.curves(results, dataset).items():
        color, marker = next(styles)
        found = [
            (point.n_conditions, point.accuracy.value)
            for point in curve
            if isinstance(point.accuracy, Number) and point.n_conditions
        ]
        if not found:
            continue
        x, y = zip(*found, strict=True)
        if label == sizes.SIMPLIFIED_LABEL:
            axes.plot(x, y, "*", ms=11, color=ORANGE, mec="black", mew=0.5, zorder=3, label=label)
        else:
            axes.plot(x, y, marker=marker, ms=4, lw=1.2, color=color, label=label)
    for model, style in REFERENCE_LINES.items():
        if isinstance(score := results.score(dataset, model), Number):
            axes.axhline(score.value, color="black", lw=0.9, ls=style, label=model_label(model))
    axes.autoscale(axis="y")  # a line at the very top gets its margin too
    axes.set(xscale="log", xlabel="conditions", ylabel="balanced accuracy")
    axes.set_title(short(results.label(dataset)))
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.xaxis.set_minor_formatter("")
    axes.grid(color="#eeeeee")


def _size_figure(results: Results) -> Figure:
    figure = _panel_per_dataset(_size_panel, results, sizes.sized_datasets(results), 2.7)
    lines = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    n_columns = 4 if len(figure.axes) > 1 else 2
    figure.legend(handles=list(lines.values()), loc="outside lower center", ncols=n_columns)
    return figure


def _operator_panel(axes: Axes, found: list[BinTable]) -> None:
    shown = found[0]
    bins = range(1, len(shown.truths) + 1)
    for node in found[1:]:
        if node.column.name == shown.column.name:
            axes.plot(bins, node.truths, color=GREY, lw=0.6)
    axes.axhline(0.5, color="black", lw=0.6, ls=":")
    axes.plot(bins, shown.truths, "o-", ms=3, color=BLUE)
    axes.plot(shown.decoded_bin + 1, shown.truths[shown.decoded_bin], "o", color=ORANGE)
    axes.set(ylim=(-0.03, 1.03), xlabel=f"bin of {short(shown.column.name)}")
    axes.set_ylabel(f"output of {OPERATORS[shown.operator]}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _operator_figure(results: Results, rule_sets: dict[str, RuleSet]) -> Figure:
    figure = Figure(figsize=(8, 2.3 * len(rule_sets)))
    panels = figure.subplots(len(rule_sets), len(OPERATORS), squeeze=False)
    for row, (dataset, rules) in zip(panels, rule_sets.items(), strict=True):
        for axes, (operator, symbol) in zip(row, OPERATORS.items(), strict=True):
            if found := nodes(rules, operator):
                _operator_panel(axes, found)
            else:
                axes.set_axis_off()
            reading = found[0].reading if found else f"no {symbol} node to show"
            axes.set_title(f"{short(results.label(dataset))}\n{short(reading)}")
    return figure


def write_figures(results: Results, rule_sets: dict[str, RuleSet], folder: Path) -> list[Picture]:
    """Draw the figures that these results can fill, and delete the others."""
    runs = f"Runs: {results.describe_runs()}."
    accuracy = Picture(
        "accuracy",
        "Balanced accuracy on the test rows",
        f"The mean and the standard deviation over seeds. {runs}",
    )
    by_size = Picture(
        "sizes",
        "Accuracy against the number of conditions",
        "On the test rows, the mean over seeds; Table 2d marks the points that have fewer seeds. "
        f"{sizes.COUNTING} {runs}",
    )
    curves = Picture(
        "operator_curves",
        "Operator curves",
        "The nodes of Tables 6 and 7 over all bins (blue), their decoded bins (orange), and the "
        f"other nodes with the same feature and operator (grey). {SHOWN_FIT} {runs}",
    )
    with plain_style():
        figures = {
            accuracy: _accuracy_figure(results) if results.models() else None,
            by_size: _size_figure(results) if sizes.sized_datasets(results) else None,
            curves: _operator_figure(results, rule_sets) if rule_sets else None,
        }
        for picture, figure in figures.items():
            path = folder / f"{picture.name}.png"
            if figure is None:
                path.unlink(missing_ok=True)
            else:
                save_figure(figure, path)
    return [picture for picture, figure in figures.items() if figure is not None]
