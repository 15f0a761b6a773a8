"""nsdt predict: score a file, a chunk at a time."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nsdt.cli.options import ModelFile, TableFile, Threshold, check_out, reads_a_table
from nsdt.cli.printing import outcome, say, warn

if TYPE_CHECKING:
    from nsdt.io.options import ReadOptions


@reads_a_table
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
    *,
    reading: "ReadOptions",
) -> None:
    """Write each row's prediction and probabilities, in the file's order."""
    from nsdt.explain.inputs import read_chunks
    from nsdt.explain.predictions import write_predictions
    from nsdt.rules.ruleset import RuleSet

    check_out(out, model, file)
    rules = RuleSet.load(model)
    chunks = read_chunks(rules, file, reading, keep or ())
    written = write_predictions(out, rules, chunks, threshold=threshold, n_reasons=reasons)
    say(
        f"Wrote {out}: {written.n_rows:,} rows, {written.n_positive / written.n_rows:.1%} "
        f"predicted {outcome(rules)}"
    )
    warn(written.warnings)
