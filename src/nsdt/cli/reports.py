"""nsdt data, tables and compare: the datasets, and views of a folder of records."""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nsdt.atomic import write_text
from nsdt.cli.options import check_out
from nsdt.datasets.catalog import LOADERS
from nsdt.errors import InputError

if TYPE_CHECKING:
    from nsdt.datasets.dataset import Dataset

_LINE = "{:<13} {:>8} {:>8} {:>12} {:>9}  {:<16}  {}"
_HEADER = ("dataset", "rows", "numeric", "categorical", "positive", "fingerprint", "state")
_PLOT_FORMATS = (".png", ".pdf", ".svg")


def data(
    names: Annotated[
        list[str] | None, typer.Argument(help=f"Any of {', '.join(LOADERS)}; all by default.")
    ] = None,
    data_dir: Annotated[
        Path, typer.Option(envvar="NSDT_DATA_DIR", help="Holds a folder for each dataset.")
    ] = Path("data"),
    available: Annotated[
        bool, typer.Option("--available", help="Print only the names of those that load.")
    ] = False,
) -> None:
    """Fetch and check the datasets, and list them. The status is 1 if one fails to load."""
    for name in names or ():
        if name not in LOADERS:
            raise InputError(f"there is no dataset {name!r}; choose from {', '.join(LOADERS)}")
    if not available:
        typer.echo(_LINE.format(*_HEADER))
    failed = False
    for name in dict.fromkeys(names or LOADERS):
        try:
            dataset = import_module(f"nsdt.datasets.{name}").load(data_dir)
        except InputError as error:
            failed = True
            if not available:
                typer.echo(_LINE.format(name, "-", "-", "-", "-", "-", "unavailable"))
            typer.echo(f"error: {error}", err=True)
        else:
            typer.echo(name if available else _describe(name, dataset))
    if failed:
        raise typer.Exit(1)


def _describe(name: str, dataset: "Dataset") -> str:
    n_rows, n_features = dataset.X.shape
    n_numeric = dataset.X.select_dtypes("number").shape[1]
    state = "generated" if dataset.generated else "complete"
    if dataset.partial:
        state = f"partial: {n_rows + dataset.n_dropped:,} of {dataset.n_rows_full:,} rows"
    counts = (f"{n_rows:,}", n_numeric, n_features - n_numeric, f"{dataset.y.mean():.1%}")
    return _LINE.format(name, *counts, dataset.fingerprint, state)


def tables(
    results_dir: Annotated[Path, typer.Argument(help="The folder of a sweep.")],
    published: Annotated[
        Path | None,
        typer.Option(
            help="Results to show beside yours, where the data is the same.",
            show_default="published, beside RESULTS_DIR",
        ),
    ] = None,
    budget: Annotated[
        str | None,
        typer.Option(help="Whose runs to show.", show_default="the one with the most runs"),
    ] = None,
) -> None:
    """Write the paper's tables, or the leaderboard, to tables/ and REPORT.md in RESULTS_DIR."""
    from nsdt.reports.report import write_report
    from nsdt.reports.table import one_line, to_text

    report = write_report(results_dir, published_dir=published, budget=budget)
    _print_notices(report.left_out, report.mixed_source)
    if report.summary:
        print(f"{one_line(report.summary)}\n")
    # A leaderboard's first table of ranks is of all its tasks, and is named for the task if one.
    ranks = [
        next((name for name in report.tables if name.startswith(stem)), stem)
        for stem in ("ranks", "unseen_ranks")
    ]
    for name in ("claims", "table2", "table2b", "failures", *ranks):
        table = report.tables.get(name)
        if table and table.rows:
            print(f"{table.title}. {one_line(table.caption)}\n\n{to_text(table)}\n")
    print(f"Wrote {report.path}")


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
        from nsdt.reports.document import write_figure
        from nsdt.reports.plot import plot as draw

        write_figure(lambda: draw(comparison.sweep, plot.removeprefix("test_")), out)
    elif out is not None:
        write_text(out, FORMATS[out.suffix.lower()](comparison.table))

    _print_notices(comparison.left_out, comparison.mixed_source)
    print(f"{one_line(comparison.table.caption)}\n\n{to_text(comparison.table)}")
    if (table := comparison.verdicts) and table.rows:
        print(f"\n{one_line(table.title)}. {one_line(table.caption)}\n\n{to_text(table)}")
    if out is not None:
        print(f"\nWrote {out}")


def _print_notices(left_out: list[str], mixed_source: list[str]) -> None:
    from nsdt.reports.table import one_line

    for label, notices in (("left out", left_out), ("warning", mixed_source)):
        for notice in notices:
            print(f"{label}: {one_line(notice)}", file=sys.stderr)
