"""nsdt compare: the table, verdicts, ranks or plot of a sweep."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from nsdt.cli.options import check_out
from nsdt.errors import InputError

_PLOT_FORMATS = (".png", ".pdf", ".svg")


def compare(
    results_dir: Annotated[Path, typer.Argument(help="The folder of a sweep.")],
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="Add paired differences from this model's best setting, with 95% intervals and "
            "verdicts. MODEL:preset takes its setting without overrides.",
        ),
    ] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="What to show, sort and compare by: a score such as auc, or valid_numeric, "
            "valid_categorical, n_rules, n_conditions, size, noise_drop, fit_seconds. Repeatable.",
            show_default="balanced_accuracy, with auc beside it; deviance_explained for an amount",
        ),
    ] = None,
    ranks: Annotated[
        bool, typer.Option("--ranks", help="Show each model's mean rank over the datasets instead.")
    ] = False,
    verdicts: Annotated[
        bool, typer.Option("--verdicts", help="Show only the verdicts against the baseline.")
    ] = False,
    plot: Annotated[
        str | None,
        typer.Option(
            metavar="X",
            help="Draw the metric against X, another metric or a config key, into --out.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="Write the table as .tex, .csv or .md, or the plot as .png, .pdf or .svg."
        ),
    ] = None,
) -> None:
    """Show a sweep of your own: one row per setting, by dataset and validation score."""
    from nsdt.atomic import write_text
    from nsdt.reports.compare import compare_runs
    from nsdt.reports.table import FORMATS, one_line, to_text

    if plot is not None and (out is None or out.suffix.lower() not in _PLOT_FORMATS):
        raise InputError(f"--plot needs --out FILE, ending in one of {', '.join(_PLOT_FORMATS)}")
    if out is not None:
        check_out(out)
        if plot is None and out.suffix.lower() not in FORMATS:
            raise InputError(
                f"--out {str(out)!r} must end in one of {', '.join(FORMATS)}, or come with --plot"
            )
    comparison = compare_runs(
        results_dir, baseline=baseline, metrics=metric or (), ranks=ranks, verdicts=verdicts
    )
    if out is not None and plot is not None:
        from nsdt.reports.plot import write_plot

        write_plot(comparison.sweep, plot, out)
    elif out is not None:
        write_text(out, FORMATS[out.suffix.lower()](comparison.table))

    for notice in comparison.left_out:
        print(f"left out: {one_line(notice)}", file=sys.stderr)
    for notice in comparison.mixed_source:
        print(f"warning: {one_line(notice)}", file=sys.stderr)
    print(f"{one_line(comparison.table.caption)}\n\n{to_text(comparison.table)}")
    if (table := comparison.verdicts) and table.rows:
        print(f"\n{one_line(table.title)}. {one_line(table.caption)}\n\n{to_text(table)}")
    if out is not None:
        print(f"\nWrote {out}")
