"""nsdt report: write a model and its behaviour on a file as one HTML page."""

from pathlib import Path
from typing import Annotated

import typer

from nsdt.atomic import write_text
from nsdt.cli import options
from nsdt.cli.options import ModelFile, TableFile, check_out, read_options
from nsdt.cli.printing import say, warn


def report(
    model: ModelFile,
    file: TableFile,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("report.html"),
    row: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The row to explain; the first under the header is 1.",
            show_default="the highest probability or amount",
        ),
    ] = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
    day_first: options.DayFirst = None,
    missing: options.Missing = None,
    id_name: Annotated[
        str | None,
        typer.Option(
            "--id",
            metavar="COLUMN",
            help="The column that identifies the explained row.",
            show_default="the id that the fit left out",
        ),
    ] = None,
) -> None:
    """Write one offline HTML page: scores, rules, each column's effect and one row explained."""
    from nsdt.explain.html.page import check_suffix, render
    from nsdt.ruleset import RuleSet
    from nsdt.workflow.report import page_for_file

    reading = read_options(separator, decimal, encoding, header_line, sheet, day_first, missing)
    check_out(out, model, file)
    check_suffix(out)
    page = page_for_file(RuleSet.load(model), file, reading, row, id_name)
    write_text(out, render(page))
    warn(page.notices)
    say(f"Wrote {out}" + ("" if page.quality else ", without scores: the rows have no labels"))
