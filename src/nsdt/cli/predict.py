"""nsdt predict: score a file, a chunk at a time."""

from pathlib import Path
from typing import Annotated

import typer

from nsdt.cli import options
from nsdt.cli.options import ModelFile, TableFile, Threshold, check_out, read_options
from nsdt.cli.printing import outcome, say, warn


def predict(
    model: ModelFile,
    file: TableFile,
    out: Annotated[Path, typer.Option(help="The .csv or .parquet file to write.")],
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Carry a column through, such as an id. Repeatable."),
    ] = None,
    reasons: Annotated[
        int, typer.Option(min=0, metavar="N", help="Add each row's N strongest features.")
    ] = 0,
    threshold: Threshold = 0.5,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
    day_first: options.DayFirst = None,
    missing: options.Missing = None,
) -> None:
    """Write each row's prediction and probabilities, in the file's order."""
    from nsdt.explain.inputs import read_chunks
    from nsdt.explain.predictions import write_predictions
    from nsdt.rules.ruleset import RuleSet

    reading = read_options(separator, decimal, encoding, header_line, sheet, day_first, missing)
    check_out(out, model, file)
    rules = RuleSet.load(model)
    chunks = read_chunks(rules, file, reading, keep or ())
    written = write_predictions(out, rules, chunks, threshold=threshold, n_reasons=reasons)
    say(
        f"Wrote {out}: {written.n_rows:,} rows, {written.n_positive / written.n_rows:.1%} "
        f"predicted {outcome(rules)}"
    )
    warn(written.warnings)
