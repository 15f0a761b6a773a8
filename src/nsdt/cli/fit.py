"""nsdt fit: learn rules from a file, and score them on rows that they have not seen."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nsdt.cli import options
from nsdt.cli.options import NewModelFile, TableFile, check_out, read_options
from nsdt.cli.printing import print_rules, print_scores, print_table, say, warn
from nsdt.errors import InputError
from nsdt.limits import MAX_RULES
from nsdt.wording import count_of

if TYPE_CHECKING:
    from nsdt.io.kinds import FileColumn
    from nsdt.workflow import Prepared

_N_RULES_SHOWN = 3
_MAX_COLUMNS_SHOWN = 60


def _columns(help: str) -> Any:
    return typer.Option(metavar="COLUMN", help=f"{help} Repeatable.")


def fit(
    file: TableFile,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column of two classes.")],
    out: NewModelFile,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="ramp_rules, gnsdt or nsdt.")
    ] = "ramp_rules",
    positive: Annotated[
        str | None,
        typer.Option(
            metavar="LABEL",
            help="The label that rules speak of.",
            show_default="the one that sorts last",
        ),
    ] = None,
    test: Annotated[
        Path | None, typer.Option(help="Score on this file, not on a random fifth of the rows.")
    ] = None,
    drop: Annotated[list[str] | None, _columns("Leave a column out.")] = None,
    categorical: Annotated[list[str] | None, _columns("Read a column as levels.")] = None,
    numeric: Annotated[list[str] | None, _columns("Read a column as numbers, not an id.")] = None,
    max_rules: Annotated[
        int | None,
        typer.Option(
            min=2,
            max=MAX_RULES,
            metavar="N",
            help="Make at most N rules.",
            show_default="32 ramp rules, or 128 of the others",
        ),
    ] = None,
    max_conditions: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Ramp rules: at most N in a rule.", show_default="4"),
    ] = None,
    increasing: Annotated[
        list[str] | None, _columns("Ramp rules: the score never falls as this rises.")
    ] = None,
    decreasing: Annotated[
        list[str] | None, _columns("Ramp rules: the score never rises as this rises.")
    ] = None,
    class_weight: Annotated[
        str, typer.Option(metavar="NAME", help="none, or balanced to weigh both classes alike.")
    ] = "none",
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="For the split and training.")
    ] = 0,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
    day_first: options.DayFirst = None,
    missing: options.Missing = None,
) -> None:
    """Learn rules from a table, score them on held-out rows, and save them."""
    from nsdt.explain.words import outcome
    from nsdt.workflow import fit_file

    reading = read_options(separator, decimal, encoding, header_line, sheet, day_first, missing)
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

    def print_table_read(prepared: "Prepared") -> None:
        y, (first, second) = prepared.y, prepared.labels
        n_positive = f"{y.sum():,} ({y.mean():.1%}) with {prepared.table.y.name} = {second}"
        say(f"{file.name}: {len(y):,} rows, {n_positive}")
        if positive is None and y.mean() > 0.5:
            say(f"To have the rules speak of the rarer label, give --positive {first!r}")
        _print_columns(prepared.table.taken)
        warn(prepared.warnings)
        already_shown.extend(prepared.warnings)
        say(f"\nTraining {model} on {prepared.is_training.sum():,} rows…")

    result = fit_file(
        file,
        target,
        model=model,
        positive=positive,
        test=test,
        max_rules=max_rules,
        max_conditions=max_conditions,
        increasing=increasing or (),
        decreasing=decreasing or (),
        class_weight="balanced" if class_weight == "balanced" else None,
        seed=seed,
        reading=reading,
        verbose=sys.stderr.isatty(),
        before_training=print_table_read,
    )
    result.rules.save(out)
    scored = f"rows of {test.name}" if test else "held-out rows"
    say(f"\nScores on {result.scores[model].n_rows:,} {scored}:")
    print_scores(result.rules.objective, result.scores)
    say()
    print_rules(result.rules, _N_RULES_SHOWN)
    warn(result.warnings[len(already_shown) :])
    say(f"\nWrote {out}: {count_of(len(result.rules), 'rule')} for {outcome(result.rules)}")


def _print_columns(columns: list["FileColumn"]) -> None:
    """A wide table's list is cut short, starting with the plain numbers."""
    notable = sorted(columns, key=lambda c: (c.kind != "left out", c.kind == "number"))
    shown = {column.name for column in notable[:_MAX_COLUMNS_SHOWN]}
    rows = [[c.name, c.kind, c.detail] for c in columns if c.name in shown]
    say()
    print_table(["column", "taken as", ""], rows, align="lll")
    if rest := [column.kind for column in notable[_MAX_COLUMNS_SHOWN:]]:
        say("… and " + ", ".join(f"{rest.count(k):,} more: {k}" for k in dict.fromkeys(rest)))
    say("To overrule this, give --drop, --categorical, --numeric or --missing.")
