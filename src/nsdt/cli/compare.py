import sys
from pathlib import Path
from typing import Annotated

import typer

from nsdt.cli.options import check_out
from nsdt.errors import InputError


def compare(
    results_dir: Annotated[Path, typer.Argument(help="The folder of a sweep.")],
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="Add each row's paired difference from this model, with a 95% interval.",
        ),
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The score to show, sort and compare by, such as auc or accuracy.",
            show_default="balanced_accuracy, with auc beside it; deviance_explained for an amount",
        ),
    ] = None,
    ranks: Annotated[
        bool, typer.Option("--ranks", help="Show each model's mean rank over the datasets instead.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="Also write the table to a .tex, .csv or .md file.")
    ] = None,
) -> None:
    """Show a sweep of your own: one row per setting, by dataset and validation score."""
    from nsdt.atomic import write_text
    from nsdt.reports.compare.comparison import compare_runs
    from nsdt.reports.formats import FORMATS
    from nsdt.reports.writers import one_line, to_text

    if out is not None:
        check_out(out)
        if out.suffix.lower() not in FORMATS:
            raise InputError(f"--out {str(out)!r} must end in one of {', '.join(FORMATS)}")
    comparison = compare_runs(results_dir, baseline=baseline, metric=metric, ranks=ranks)
    for notice in comparison.left_out:
        print(f"left out: {one_line(notice)}", file=sys.stderr)
    for notice in comparison.mixed_source:
        print(f"warning: {one_line(notice)}", file=sys.stderr)
    print(f"{one_line(comparison.table.caption)}\n\n{to_text(comparison.table)}")
    if out is not None:
        write_text(out, FORMATS[out.suffix.lower()](comparison.table))
        print(f"\nWrote {out}")
