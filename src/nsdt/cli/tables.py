import sys
from pathlib import Path
from typing import Annotated

import typer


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
    for notice in report.left_out:
        print(f"left out: {one_line(notice)}", file=sys.stderr)
    for notice in report.mixed_source:
        print(f"warning: {one_line(notice)}", file=sys.stderr)
    for name in ("claims", "table2", "table2b", "failures", "ranks"):
        table = report.tables.get(name)
        if table and table.rows:
            print(f"{table.title}. {one_line(table.caption)}\n\n{to_text(table)}\n")
    print(f"Wrote {report.path}")
