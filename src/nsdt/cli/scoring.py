"""The commands that use a model: predict, evaluate, explain, report, drift, rules and export."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import nsdt
from nsdt.atomic import write_text
from nsdt.cli.options import (
    ModelFile,
    RememberedWeights,
    TableFile,
    Threshold,
    Unweighted,
    check_out,
    option,
    reads_a_table,
    row_weights,
    threshold_for,
)
from nsdt.cli.printing import print_lines, say, warn
from nsdt.errors import InputError, count_of

if TYPE_CHECKING:
    from nsdt.files.options import ReadOptions

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


@reads_a_table
def predict(
    model: ModelFile,
    file: TableFile,
    out: Annotated[Path, typer.Option(help="The .csv or .parquet file to write.")],
    keep: Annotated[
        list[str] | None, option("COLUMN", "Carry a column through, such as an id. Repeatable.")
    ] = None,
    reasons: Annotated[int, option("N", "Add each row's N strongest features.", min=0)] = 0,
    threshold: Threshold = None,
    toward: Annotated[
        str | None,
        option(
            "LABEL",
            "List only the reasons that push toward this label, each with the row's value "
            "and a code. For an amount, give higher or lower.",
        ),
    ] = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Write each row's prediction, any probabilities, and the values that the model never saw."""
    from nsdt.cli import results
    from nsdt.workflow.predictions import write_predictions
    from nsdt.workflow.scoring import read_chunks

    if toward is not None and not reasons:
        raise InputError("--toward chooses among the reasons; add --reasons N, such as --reasons 4")
    check_out(out, model, file)
    rules = nsdt.RuleSet.load(model)
    threshold = threshold_for(rules, threshold)
    chunks = read_chunks(rules, file, reading, keep=keep or ())
    written = write_predictions(
        out, rules, chunks, threshold=threshold, n_reasons=reasons, toward=toward
    )
    results.print_written(rules, written, out)
    warn(written.warnings)


@reads_a_table
def evaluate(
    model: ModelFile,
    file: TableFile,
    threshold: Threshold = None,
    by: Annotated[
        str | None, option("COLUMN", "Also score each level or band of any column.")
    ] = None,
    gains: Annotated[
        bool, typer.Option("--gains", help="Also show each tenth of the rows, highest first.")
    ] = False,
    sample_weight: RememberedWeights = None,
    unweighted: Unweighted = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Score a model on a file that has its target column."""
    from nsdt.cli import results
    from nsdt.workflow import scoring

    rules, weights = nsdt.RuleSet.load(model), row_weights(sample_weight, unweighted)
    threshold = threshold_for(rules, threshold)
    labelled = scoring.read_labelled(rules, file, reading, weights, keep=[] if by is None else [by])
    groups = None if by is None else scoring.grouping_column(labelled, by, reading).rename(by)
    results.print_evaluation(rules, labelled.rows, file, threshold, groups, with_gains=gains)
    warn(labelled.warnings + scoring.training_file_warnings(rules, labelled))
    warn(scoring.unweighted_warnings(rules, file, weights, labelled.rows.target.sample_weight))


@reads_a_table
def explain(
    model: ModelFile,
    file: TableFile,
    row: Annotated[int, option("N", "The first row under the header is 1.")],
    top: Annotated[int, option("N", "Show N features and N rules; sum the rest.", min=1)] = 5,
    *,
    reading: "ReadOptions",
) -> None:
    """Show one row's score by feature and by rule, with each condition's value and truth."""
    from nsdt.cli import results
    from nsdt.workflow.scoring import read_row

    rules = nsdt.RuleSet.load(model)
    cells, warnings = read_row(rules, file, reading, row)
    results.print_explanation(rules, cells, row, top)
    warn(warnings)


@reads_a_table
def report(
    model: ModelFile,
    file: TableFile,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("report.html"),
    row: Annotated[
        int | None,
        option(
            "N",
            "The row to explain; the first under the header is 1.",
            "the highest probability or amount",
        ),
    ] = None,
    id_name: Annotated[
        str | None,
        typer.Option(
            "--id",
            metavar="COLUMN",
            help="The column that identifies the explained row.",
            show_default="the id that the fit left out",
        ),
    ] = None,
    sample_weight: RememberedWeights = None,
    unweighted: Unweighted = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Write one offline HTML page: scores, rules, each column's effect and one row explained."""
    from nsdt.explain.html.page import check_suffix, render
    from nsdt.workflow.scoring import page_for_file

    check_out(out, model, file)
    check_suffix(out)
    rules, weights = nsdt.RuleSet.load(model), row_weights(sample_weight, unweighted)
    page = page_for_file(rules, file, reading, weights, row, id_name)
    write_text(out, render(page))
    warn(page.notices)
    name, written = sample_weight or rules.sample_weight, f"Wrote {out}"
    if name is not None:
        written += f", weighted by {name!r}" if page.is_weighted else ", unweighted"
    if not page.quality:
        needed = [repr(name) for name in (rules.target, rules.exposure) if name is not None]
        written += f", without scores, which need rows with {' and '.join(needed)}"
    say(written)


@reads_a_table
def drift(
    model: ModelFile,
    file: TableFile,
    sample_weight: RememberedWeights = None,
    unweighted: Unweighted = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Measure how far the score and each column have moved since training."""
    from nsdt.cli import results
    from nsdt.workflow.scoring import file_drift

    found = file_drift(
        nsdt.RuleSet.load(model), file, reading, row_weights(sample_weight, unweighted)
    )
    results.print_drift(found, file)
    warn(found.warnings)


def rules(
    model: ModelFile,
    top: Annotated[int | None, option("N", "List only the N most important.", min=1)] = None,
    points: Annotated[
        str | None,
        option(
            "SCORE,ODDS,DOUBLING",
            "Show whole points: 600,50,20 is 600 at odds of 50 to 1, and 20 more double them.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(help="A .xlsx file for the card, or a text file for nsdt refit --rules."),
    ] = None,
) -> None:
    """Print a model, or write ramp rules as a workbook or as text to edit."""
    from nsdt.export.workbook import is_unedited_card
    from nsdt.files.text import read_text_file
    from nsdt.rules.editing import is_unedited

    loaded = nsdt.RuleSet.load(model)
    scale: Any = None if points is None else points.split(",")
    if out is None:
        print_lines(loaded.describe(top, points=scale))
        return
    if top is not None:
        raise InputError("--out writes every rule; leave out --top, and delete rules in the text")
    check_out(out, model)
    is_card = out.suffix.lower() == ".xlsx"
    if out.exists() and out.stat().st_size:
        old = "" if is_card else read_text_file(out).replace("\r\n", "\n")
        if not (is_unedited_card(out) if is_card else is_unedited(old)):
            raise InputError(f"{out} may hold edits; delete it, or choose another --out")
    if is_card:
        loaded.to_excel(out, points=scale)
        say(f"Wrote {out}: the card of {count_of(len(loaded), 'rule')}")
        return
    if points is not None:
        raise InputError("the text to edit has no points; end --out in .xlsx, or leave it out")
    write_text(out, loaded.to_text())
    say(f"Wrote {out}: {count_of(len(loaded), 'rule')}, to edit for nsdt refit --rules")


def export(
    model: ModelFile,
    table: Annotated[str | None, option("NAME", "For SQL: the table, or SCHEMA.TABLE.")] = None,
    sql: Annotated[bool, typer.Option("--sql", help="Write SQL, as is the default.")] = False,
    keep: Annotated[
        list[str] | None, option("COLUMN", "A column to carry through, as an id. Repeatable.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="The file to write.", show_default="standard output; with --onnx, MODEL.onnx"
        ),
    ] = None,
    dialect: Annotated[
        str | None, option("NAME", "postgres or spark.", "SQL for SQLite and DuckDB")
    ] = None,
    onnx: Annotated[bool, typer.Option("--onnx", help="Write an ONNX graph.")] = False,
) -> None:
    """Write the model as a SELECT for SQLite, DuckDB, PostgreSQL or Spark, or as ONNX."""
    from nsdt.export.sql import caveats

    if onnx:
        of_sql = {"--sql": sql, "--table": table, "--keep": keep, "--dialect": dialect}
        if given := [flag for flag, value in of_sql.items() if value]:
            raise InputError(f"{given[0]} is for SQL; leave out either it or --onnx")
        out = out or model.with_suffix(".onnx")
        check_out(out, model)
        rules = nsdt.RuleSet.load(model)
        notes = rules.to_onnx(out)
        say(f"Wrote {out}, with model digest {rules.digest}")
        for note in notes:
            say(f"  {note}")
        return
    if out is not None and out.suffix.lower() == ".onnx":
        raise InputError(f"{out.name} would hold SQL; add --onnx, or end the name in .sql")
    if table is None:
        raise InputError("SQL needs the table to score; give --table NAME, or --onnx for ONNX")
    rules = nsdt.RuleSet.load(model)
    query = rules.to_sql(table, keep=keep or (), dialect=dialect)
    if out is not None:
        check_out(out, model)
        write_text(out, query + "\n")
        say(f"Wrote {out}")
    elif _CONTROL_CHARACTER.search(query):  # SQL can escape one in a value, but not in a name
        raise InputError(
            "a name or label has a control character, so it is not printed; give --out"
        )
    else:
        print(query)
    warn(caveats(rules))
