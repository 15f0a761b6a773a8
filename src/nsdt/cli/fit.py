"""nsdt fit: learn rules from a file, and score them on rows that they have not seen."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nsdt.cli import options
from nsdt.cli.options import NewModelFile, TableFile, check_out, read_options
from nsdt.cli.printing import print_rules, print_scores, print_table, say, warn
from nsdt.errors import InputError, count_of
from nsdt.limits import MAX_RULES

if TYPE_CHECKING:
    from nsdt.files.kinds import FileColumn
    from nsdt.table.objectives import Objective
    from nsdt.table.scores import AnyScores
    from nsdt.workflow.fitting import Prepared
    from nsdt.workflow.problem import Problem

_N_RULES_SHOWN = 3
_MAX_COLUMNS_SHOWN = 60


def _columns(help: str) -> Any:
    return typer.Option(metavar="COLUMN", help=f"{help} Repeatable.")


def fit(
    file: TableFile,
    target: Annotated[
        str, typer.Option(metavar="COLUMN", help="The column of classes, amounts or counts.")
    ],
    out: NewModelFile,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="ramp_rules, gnsdt or nsdt.")
    ] = "ramp_rules",
    task: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="binary, multiclass or regression.", show_default="inferred"
        ),
    ] = None,
    loss: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="For amounts: squared_error, poisson or gamma.",
            show_default="squared_error, or poisson with --exposure",
        ),
    ] = None,
    exposure: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The time or volume over which each amount arose."),
    ] = None,
    sample_weight: options.SampleWeight = None,
    positive: Annotated[
        str | None,
        typer.Option(
            metavar="LABEL",
            help="Of two labels, the one that rules speak of.",
            show_default="the one that sorts last",
        ),
    ] = None,
    test: Annotated[
        Path | None, typer.Option(help="Score on this file, not on a random fifth of the rows.")
    ] = None,
    cv: Annotated[
        int | None,
        typer.Option(metavar="K", help="Also cross-validate in K folds, for the scores' spread."),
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
    special: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=VALUES",
            help="Ramp rules: codes with their own effects, as in late=96,98. Repeatable.",
        ),
    ] = None,
    no_interaction: Annotated[
        list[str] | None, _columns("Ramp rules: keep this column in rules of its own.")
    ] = None,
    class_weight: Annotated[
        str, typer.Option(metavar="NAME", help="none, or balanced to weigh all classes alike.")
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
    from nsdt.explain.effects import outcome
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
        defaults = {"is_default_loss": loss is None, "is_default_positive": positive is None}
        _print_target(prepared.problem, file, **defaults)
        _print_columns(prepared.problem.table.taken)
        warn(prepared.warnings)
        already_shown.extend(prepared.warnings)
        folds = f", then on each of {cv} folds" if cv else ""
        say(f"\nTraining {model} on {prepared.n_training_rows:,} rows{folds}…")

    result = fit_file(
        file,
        target,
        model=model,
        task=task,
        loss=loss,
        positive=positive,
        exposure=exposure,
        sample_weight=sample_weight,
        test=test,
        cv=cv,
        max_rules=max_rules,
        max_conditions=max_conditions,
        increasing=increasing or (),
        decreasing=decreasing or (),
        special=options.values_by_column(special, "--special", "late=96,98"),
        no_interaction=no_interaction or (),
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
    if result.fold_scores:
        _print_spread(result.rules.objective, result.fold_scores)
    say()
    print_rules(result.rules, _N_RULES_SHOWN)
    warn(result.warnings[len(already_shown) :])
    say(f"\nWrote {out}: {count_of(len(result.rules), 'rule')} for {outcome(result.rules)}")


def _print_target(
    problem: "Problem", file: Path, *, is_default_loss: bool, is_default_positive: bool
) -> None:
    from nsdt.files.targets import label_counts_text
    from nsdt.rules.printing import amount_text

    y, target, objective = problem.actual.y, problem.target, problem.objective
    rows = f"{file.name}: {len(y):,} rows"
    match objective.task:
        case "binary":
            first, second = problem.labels
            say(f"{rows}, {y.sum():,} ({y.mean():.1%}) with {target} = {second}")
            say("Task: binary classification.")
            if is_default_positive and y.mean() > 0.5:
                say(f"To have the rules speak of the rarer label, give --positive {first!r}")
        case "multiclass":
            say(f"{rows}, with {target} = {label_counts_text(problem.table.y)}")
            say(f"Task: multiclass classification, of {len(problem.labels)} classes.")
        case "regression":
            low, high, mean = (amount_text(value) for value in (y.min(), y.max(), y.mean()))
            say(f"{rows}, with {target} from {low} to {high} and a mean of {mean}")
            say(f"Task: regression, with the loss {objective.name}.")
            if is_default_loss and objective.link_name == "identity" and y.min() >= 0:
                say("For rules that multiply, give --loss poisson (counts) or gamma (sizes).")


def _print_spread(objective: "Objective", folds: list["AnyScores"]) -> None:
    from nsdt.explain.scores import fold_spreads

    say(f"\nScores in {len(folds)}-fold cross-validation, with a model fitted for each fold:")
    rows = [[title, *texts] for title, texts in fold_spreads(objective, folds).items()]
    print_table(["", "mean", "standard deviation", "lowest", "highest"], rows, align="lrrrr")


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
