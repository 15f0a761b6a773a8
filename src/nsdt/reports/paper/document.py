"""The figures of the paper's report, and the order of its tables."""

from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from nsdt.datasets.splits import N_FOLDS
from nsdt.reports import document
from nsdt.reports.document import BLUE, GREY, ORANGE, Block, Picture, Report, panel_grid, short
from nsdt.reports.paper import claims, noise, rules, scores
from nsdt.reports.paper.results import Results
from nsdt.reports.paper.rules import OPERATORS, SHOWN_FIT, RuleSets, nodes
from nsdt.reports.paper.summary import summarize
from nsdt.reports.paper.values import PAPER_ACCURACY, PAPER_DATASETS
from nsdt.reports.runs import PAPER_MODELS, main_metric, mixed_source_notices, model_label
from nsdt.reports.table import Number, escape_markdown
from nsdt.rules.conditions import BinTable

SIZE_LINES = [(BLUE, "o"), (ORANGE, "s"), ("#5f8a3a", "^"), ("#8b5aa6", "v"), (GREY, "D")]
REFERENCE_LINES = {"lightgbm": "--", "ebm": ":"}


def _score_name(results: Results, dataset: str) -> str:
    run = next(run for run in results.records if run.dataset == dataset)
    return main_metric(run).replace("_", " ")


def _accuracy_panel(axes: Axes, results: Results, dataset: str) -> None:
    models = results.models()
    for row, model in enumerate(models):
        score = results.mean(dataset, model)
        if isinstance(score, Number):
            axes.errorbar(score.value, row, xerr=score.spread, fmt="o", ms=4, color=BLUE)
        if in_paper := PAPER_ACCURACY.get((dataset, model)):
            axes.plot(in_paper, row, "D", ms=6, mfc="none", color=ORANGE)
    n_in_paper = sum(model in PAPER_MODELS for model in models)
    if 0 < n_in_paper < len(models):
        axes.axhline(n_in_paper - 0.5, color=GREY, lw=0.8, ls="--")
    axes.set_yticks(range(len(models)), [short(model_label(model), 24) for model in models])
    axes.set(ylim=(len(models) - 0.5, -0.5), title=short(results.label(dataset)))
    if results.data(dataset).task == "regression":
        axes.set_xlabel(_score_name(results, dataset))
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.grid()


def _accuracy_figure(results: Results) -> Figure:
    figure = panel_grid(len(results.datasets), 2, (4, 0.7 + 0.2 * len(results.models())), (0, 0.3))
    for axes, dataset in zip(figure.axes, results.datasets, strict=True):
        _accuracy_panel(axes, results, dataset)
    key = f"● these runs, {results.budget} budget"
    if any(dataset in PAPER_DATASETS for dataset in results.datasets):
        key += "   ◇ the paper"
    figure.supxlabel(f"Balanced accuracy   {key}", size=9)
    return figure


def _size_panel(
    axes: Axes, results: Results, dataset: str, curves: dict[str, list[scores.Point]]
) -> None:
    for (label, curve), (color, marker) in zip(curves.items(), cycle(SIZE_LINES)):
        found = [
            (point.n_conditions, point.accuracy.value)
            for point in curve
            if isinstance(point.accuracy, Number) and point.n_conditions
        ]
        if not found:
            continue
        x, y = zip(*found, strict=True)
        if label.endswith(scores.SIMPLIFIED_SUFFIX):
            fill = ORANGE if label.startswith(model_label("gnsdt")) else color
            axes.plot(x, y, "*", ms=11, color=fill, mec="black", mew=0.5, zorder=3, label=label)
        else:
            axes.plot(x, y, marker=marker, ms=4, lw=1.2, color=color, label=label)
    for model, style in REFERENCE_LINES.items():
        if isinstance(score := results.mean(dataset, model), Number):
            axes.axhline(score.value, color="black", lw=0.9, ls=style, label=model_label(model))
    axes.autoscale(axis="y")  # a line at the very top gets its margin too
    document.set_log_x(axes, ScalarFormatter())
    axes.set(xlabel="conditions", ylabel=_score_name(results, dataset))
    axes.set_title(short(results.label(dataset)))
    axes.grid()


def _size_figure(results: Results) -> Figure:
    by_dataset = scores.curves(results)
    figure = panel_grid(len(by_dataset), 2, (4, 2.7), (0, 0.3))
    for axes, (dataset, curves) in zip(figure.axes, by_dataset.items(), strict=True):
        _size_panel(axes, results, dataset, curves)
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


def _operator_figure(results: Results, rule_sets: RuleSets) -> Figure:
    figure = Figure(figsize=(8, 2.3 * len(rule_sets)))
    panels = figure.subplots(len(rule_sets), len(OPERATORS), squeeze=False)
    for row, ((dataset, model), rule_set) in zip(panels, rule_sets.items(), strict=True):
        for axes, (operator, symbol) in zip(row, OPERATORS.items(), strict=True):
            if found := nodes(rule_set, operator):
                _operator_panel(axes, found)
            else:
                axes.set_axis_off()
            reading = found[0].reading if found else f"no {symbol} node to show"
            name = "" if results.node_models == ["gnsdt"] else f", {model_label(model)}"
            axes.set_title(f"{short(results.label(dataset) + name)}\n{short(reading)}")
    return figure


def _provenance(results: Results) -> str:
    machines = "; ".join(sorted({run.environment.hardware for run in results.records}))
    n_folds = len({run.fold for run in results.records} - {None})
    folds = f" They test {n_folds} of the {N_FOLDS} folds." if 0 < n_folds < N_FOLDS else ""
    return (
        f"Rendered by `nsdt tables` from {len(results.records):,} of the records in `runs/`: "
        f"{escape_markdown(results.describe_runs())}.{folds} "
        f"Hardware: {escape_markdown(machines)}. Figures labelled as the paper's are from "
        "arXiv 2305.04518. A mean that lacks some of the seeds says how many it has. "
        "The [intervals](#intervals) behind the verdicts are at the end.\n"
    )


def write_paper_report(folder: Path, results: Results, notices: list[str]) -> Report:
    full, full_notices = rules.read_rule_sets(results, folder, "default")
    simplified, simplified_notices = rules.read_rule_sets(results, folder, rules.SIMPLIFIED)
    printed = rules.printed_rule_sets(results, full, simplified)
    judgements = claims.judge(results)
    runs = f"Runs: {results.describe_runs()}."
    sections: dict[str, list[Block]] = {
        "Verdicts": [claims.verdict_table(results, judgements)],
        "Runs": [_provenance(results)],
        "Datasets": [scores.datasets_table(results)],
        "Performance": [
            scores.accuracy_table(results),
            scores.other_models_table(results),
            Picture(
                "accuracy",
                "Balanced accuracy on the test rows",
                f"The mean and the standard deviation over seeds. {runs}",
                partial(_accuracy_figure, results) if results.models() else None,
            ),
            scores.auc_table(results),
            scores.matched_table(results),
            Picture(
                "sizes",
                "Accuracy against the number of conditions",
                "On the test rows, the mean over seeds; Table 2d marks the points that have fewer "
                f"seeds. {scores.COUNTING} {runs}",
                partial(_size_figure, results) if scores.curves(results) else None,
            ),
            scores.sizes_table(results),
        ],
        "Ablation": [scores.ablation_table(results)],
        "Noise": [
            *noise.drop_tables(results),
            noise.association_table(results),
            noise.noised_features_table(results),
        ],
        "Explainability": [
            *(rules.operator_table(results, full, operator) for operator in OPERATORS),
            Picture(
                "operator_curves",
                "Operator curves",
                "The nodes of Tables 6 and 7 over all bins (blue), their decoded bins (orange), "
                "and the other nodes with the same feature and operator (grey). "
                f"{SHOWN_FIT} {runs}",
                partial(_operator_figure, results, full) if full else None,
            ),
            rules.validity_table(results),
            rules.other_validity_table(results),
        ],
        "Rules": [
            rules.rules_table(results, printed),
            rules.constant_conditions_table(results, full),
            rules.simplified_table(results),
            rules.softness_table(results, printed),
        ],
        "Intervals": [claims.interval_table(results, judgements)],
    }
    summary = summarize(results, judgements)
    head = f"# Neural Symbolic Decision Trees: results\n\n{escape_markdown(summary)}\n"
    left_out = notices + full_notices + simplified_notices
    mixed = mixed_source_notices(results.cells.values())
    report = document.write_document(folder, head, sections, left_out, mixed)
    return replace(report, summary=summary)
