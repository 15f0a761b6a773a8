"""The commands that make a model: fit, refit and simplify."""

import inspect
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import nsdt
from nsdt.cli.options import (
    ModelFile,
    NewModelFile,
    RememberedWeights,
    TableFile,
    Unweighted,
    check_out,
    option,
    reads_a_table,
    row_weights,
    values_by_column,
)
from nsdt.cli.printing import say, warn
from nsdt.errors import InputError
from nsdt.limits import MAX_RULES

if TYPE_CHECKING:
    from nsdt.files.options import ReadOptions
    from nsdt.workflow.fitting import Prepared


def _columns(help: str) -> Any:
    return option("COLUMN", f"{help} Repeatable.")


@reads_a_table
def fit(
    context: typer.Context,
    file: TableFile,
    target: Annotated[str, option("COLUMN", "The column of classes, amounts or counts.")],
    out: NewModelFile,
    model: Annotated[str, option("NAME", "ramp_rules, gnsdt or nsdt.")] = "ramp_rules",
    task: Annotated[
        str | None, option("NAME", "binary, multiclass or regression.", "inferred")
    ] = None,
    loss: Annotated[
        str | None,
        option(
            "NAME",
            "For amounts: squared_error, poisson or gamma.",
            "squared_error, or poisson with --exposure",
        ),
    ] = None,
    exposure: Annotated[
        str | None, option("COLUMN", "The time or volume over which each amount arose.")
    ] = None,
    sample_weight: Annotated[str | None, option("COLUMN", "The column of row weights.")] = None,
    group: Annotated[
        str | None, option("COLUMN", "Hold out whole groups of rows, such as customers.")
    ] = None,
    time: Annotated[
        str | None, option("COLUMN", "Hold out the latest rows, by this date or period.")
    ] = None,
    positive: Annotated[
        str | None,
        option("LABEL", "Of two labels, the one that rules speak of.", "the one that sorts last"),
    ] = None,
    test: Annotated[
        Path | None, typer.Option(help="Score on this file, not on a held-out fifth of the rows.")
    ] = None,
    cv: Annotated[
        int | None, option("K", "Also cross-validate in K folds, for the scores' spread.")
    ] = None,
    drop: Annotated[list[str] | None, _columns("Leave a column out.")] = None,
    categorical: Annotated[list[str] | None, _columns("Read a column as levels.")] = None,
    numeric: Annotated[list[str] | None, _columns("Read a column as numbers, not an id.")] = None,
    max_rules: Annotated[
        int | None,
        option(
            "N",
            "Make at most N rules.",
            "64 ramp rules, or 128 of the others",
            min=2,
            max=MAX_RULES,
        ),
    ] = None,
    max_conditions: Annotated[
        int | None, option("N", "Ramp rules: at most N in a rule.", "4", min=1)
    ] = None,
    max_interactions: Annotated[
        int | None,
        option(
            "N",
            "Ramp rules: at most N rules that join columns; 0 for none.",
            "16, or a quarter of --max-rules if that is more",
            min=0,
        ),
    ] = None,
    intervals: Annotated[
        bool, typer.Option("--intervals", help="Ramp rules: give each effect an interval.")
    ] = False,
    increasing: Annotated[
        list[str] | None, _columns("Ramp rules: the score never falls as this rises.")
    ] = None,
    decreasing: Annotated[
        list[str] | None, _columns("Ramp rules: the score never rises as this rises.")
    ] = None,
    special: Annotated[
        list[str] | None,
        option(
            "COLUMN=VALUES",
            "Ramp rules: codes with their own effects, as in late=96,98. Repeatable.",
        ),
    ] = None,
    no_interaction: Annotated[
        list[str] | None, _columns("Ramp rules: keep this column in rules of its own.")
    ] = None,
    class_weight: Annotated[
        str, option("NAME", "none, or balanced to weigh all classes alike.")
    ] = "none",
    seed: Annotated[int, option("N", "For the split and training.", min=0, max=2**32 - 1)] = 0,
    *,
    reading: "ReadOptions",
) -> None:
    """Score a fit on held-out rows, then learn rules from all rows and save them."""
    from nsdt.cli import results
    from nsdt.workflow import fit_file

    if class_weight not in ("none", "balanced"):
        raise InputError(f"--class-weight must be none or balanced, not {class_weight!r}")
    check_out(out, file, test)
    reading = replace(
        reading,
        drop=tuple(drop or ()),
        categorical=tuple(categorical or ()),
        numeric=tuple(numeric or ()),
    )
    already_shown = []

    def print_start(prepared: "Prepared") -> None:
        results.print_target(prepared, file, with_hints=loss is None and positive is None)
        results.print_columns(prepared.table.taken)
        warn(prepared.warnings)
        already_shown.extend(prepared.warnings)
        first = "without the held-out rows, then " if prepared.has_hold_out else ""
        folds = f", then on each of {cv} folds" if cv else ""
        say(f"\nTraining {model} {first}on all {len(prepared.rows):,} rows{folds}…")

    # Options that need no conversion go to the argument of `fit_file` that has their name.
    shared = inspect.signature(fit_file).parameters.keys() & context.params.keys()
    arguments = {name: context.params[name] for name in shared if context.params[name] is not None}
    arguments["special"] = values_by_column(special, "--special", "late=96,98")
    arguments["class_weight"] = None if class_weight == "none" else class_weight
    result = fit_file(
        file, **arguments, reading=reading, verbose=sys.stderr.isatty(), before_training=print_start
    )
    result.rules.save(out)
    results.print_fit(result)
    warn(result.warnings[len(already_shown) :])
    say(f"\nWrote {out}: {results.size_text(result.rules)}")


@reads_a_table
def refit(
    model: ModelFile,
    file: TableFile,
    out: NewModelFile,
    drop_rule: Annotated[
        list[int] | None, option("N", "A rule's number in nsdt rules. Repeatable.")
    ] = None,
    rules: Annotated[
        Path | None, typer.Option(help="Use the rules in this edited text from nsdt rules --out.")
    ] = None,
    keep_weights: Annotated[
        bool, typer.Option("--keep-weights", help="Keep the weights as they are written.")
    ] = False,
    sample_weight: RememberedWeights = None,
    unweighted: Unweighted = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Drop or edit rules, and fit their weights again on a labelled file."""
    from nsdt.cli import results
    from nsdt.workflow import refit_file

    check_out(out, model, file, rules)
    old = nsdt.RuleSet.load(model)
    result = refit_file(
        old,
        file,
        drop=drop_rule or (),
        edited=rules,
        keep_weights=keep_weights,
        sample_weight=row_weights(sample_weight, unweighted),
        reading=reading,
    )
    result.rules.save(out)
    results.print_update(old, result, file, out, keep_weights=keep_weights)


@reads_a_table
def simplify(
    model: ModelFile,
    file: TableFile,
    out: NewModelFile,
    max_total_conditions: Annotated[
        int, option("N", "At most N conditions in all the rules together.", min=1)
    ],
    sample_weight: RememberedWeights = None,
    unweighted: Unweighted = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Shrink a model to a number of conditions, on its labelled training file."""
    from nsdt.cli import results
    from nsdt.workflow import simplify_file

    check_out(out, model, file)
    old, weights = nsdt.RuleSet.load(model), row_weights(sample_weight, unweighted)
    result = simplify_file(old, file, max_total_conditions, sample_weight=weights, reading=reading)
    result.rules.save(out)
    results.print_update(old, result, file, out, keep_weights=False)
