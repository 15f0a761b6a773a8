"""nsdt predict: score a file, a chunk at a time."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nsdt.cli import options
from nsdt.cli.options import ModelFile, TableFile, Threshold, check_out, read_options
from nsdt.cli.printing import say, warn
from nsdt.errors import InputError

if TYPE_CHECKING:
    from nsdt.ruleset import RuleSet
    from nsdt.workflow.predictions import Written

_N_LABELS_SHOWN = 5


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
    threshold: Threshold = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
    day_first: options.DayFirst = None,
    missing: options.Missing = None,
    toward: Annotated[
        str | None,
        typer.Option(
            metavar="LABEL",
            help="List only the reasons that push toward this label, each with the row's value "
            "and a code. For an amount, give higher or lower.",
        ),
    ] = None,
) -> None:
    """Write each row's prediction, and any classes' probabilities, in the file's order."""
    from nsdt.ruleset import RuleSet
    from nsdt.workflow.predictions import write_predictions
    from nsdt.workflow.scoring import read_chunks

    reading = read_options(separator, decimal, encoding, header_line, sheet, day_first, missing)
    if toward is not None and not reasons:
        raise InputError("--toward chooses among the reasons; add --reasons N, such as --reasons 4")
    check_out(out, model, file)
    rules = RuleSet.load(model)
    threshold = options.threshold_for(rules, threshold)
    chunks = read_chunks(rules, file, reading, keep or ())
    written = write_predictions(
        out, rules, chunks, threshold=threshold, n_reasons=reasons, toward=toward
    )
    say(f"Wrote {out}: {written.n_rows:,} rows, {_summary(rules, written)}")
    if rules.exposure is not None:
        say(f"`prediction` is a rate. Multiply it by {rules.exposure!r} for a row's own total.")
    warn(written.warnings)


def _summary(rules: "RuleSet", written: "Written") -> str:
    from nsdt.explain.effects import outcome
    from nsdt.rules.printing import amount_text
    from nsdt.rules.text import quoted

    counts, n_rows = written.label_counts, written.n_rows
    match rules.objective.task:
        case "binary":
            return f"{counts[rules.labels[1]] / n_rows:.1%} predicted {outcome(rules)}"
        case "multiclass":
            commonest = counts.most_common(_N_LABELS_SHOWN)
            shares = [f"{quoted(str(label))} in {n / n_rows:.1%}" for label, n in commonest]
            more = ", …" if len(counts) > len(commonest) else ""
            return f"with {outcome(rules)} predicted as {', '.join(shares)}{more}"
        case "regression":
            return (
                f"predicting {outcome(rules)}, with a mean of {amount_text(written.total / n_rows)}"
            )
