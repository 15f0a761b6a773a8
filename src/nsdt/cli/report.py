"""nsdt report: write a model and its behaviour on a file as one HTML page."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nsdt.atomic import write_text
from nsdt.cli.options import ModelFile, TableFile, check_out, reads_a_table
from nsdt.cli.printing import say, warn

if TYPE_CHECKING:
    from nsdt.io.options import ReadOptions


@reads_a_table
def report(
    model: ModelFile,
    file: TableFile,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("report.html"),
    row: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The row to explain; the first under the header is 1.",
            show_default="the highest probability",
        ),
    ] = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Write one offline HTML page: scores, rules, truth curves and one row's explanation."""
    from nsdt.explain.page.content import render
    from nsdt.explain.page.from_file import page_for_file
    from nsdt.rules.ruleset import RuleSet

    check_out(out, model, file)
    page = page_for_file(RuleSet.load(model), file, reading, row)
    write_text(out, render(page))
    warn(page.notices)
    say(f"Wrote {out}")
