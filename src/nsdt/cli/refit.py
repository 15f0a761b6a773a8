"""nsdt refit and nsdt simplify: make a new model from an old one and a labelled file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nsdt.cli import options
from nsdt.cli.options import (
    ModelFile,
    NewModelFile,
    SampleWeight,
    TableFile,
    check_out,
    read_options,
)
from nsdt.cli.printing import say, warn
from nsdt.wording import count_of

if TYPE_CHECKING:
    from nsdt.workflow import Outcome


def refit(
    model: ModelFile,
    file: TableFile,
    out: NewModelFile,
    drop_rule: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="A rule's number in nsdt rules. Repeatable."),
    ] = None,
    sample_weight: SampleWeight = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
    day_first: options.DayFirst = None,
    missing: options.Missing = None,
) -> None:
    """Drop rules that you reject, and fit the others' weights again on a labelled file."""
    from nsdt.rules.ruleset import RuleSet
    from nsdt.workflow import refit_file

    reading = read_options(separator, decimal, encoding, header_line, sheet, day_first, missing)
    check_out(out, model, file)
    rules = RuleSet.load(model)
    result = refit_file(
        rules, file, drop=drop_rule or (), sample_weight=sample_weight, reading=reading
    )
    _save(result, out, file)
    if rules.refitting.has_teacher:
        say(
            "The old weights followed a teacher's predictions. A plain refit goes back to the "
            f"labels, so these follow {rules.target!r} itself, and may score differently."
        )


def simplify(
    model: ModelFile,
    file: TableFile,
    out: NewModelFile,
    max_total_conditions: Annotated[
        int,
        typer.Option(min=1, metavar="N", help="At most N conditions in all the rules together."),
    ],
    sample_weight: SampleWeight = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
    day_first: options.DayFirst = None,
    missing: options.Missing = None,
) -> None:
    """Shrink a model to a number of conditions, on its labelled training file."""
    from nsdt.rules.ruleset import RuleSet
    from nsdt.workflow import simplify_file

    reading = read_options(separator, decimal, encoding, header_line, sheet, day_first, missing)
    check_out(out, model, file)
    rules = RuleSet.load(model)
    result = simplify_file(
        rules, file, max_total_conditions, sample_weight=sample_weight, reading=reading
    )
    _save(result, out, file)


def _save(result: "Outcome", out: Path, file: Path) -> None:
    from nsdt.explain.words import outcome

    rules = result.rules
    rules.save(out)
    warn(result.warnings)
    conditions = count_of(sum(len(rule.conditions) for rule in rules), "condition")
    say(
        f"Wrote {out}: {count_of(len(rules), 'rule')} for {outcome(rules)}, with {conditions}. "
        "The rules have new numbers."
    )
    say(f"Its weights have seen every row of {file.name}, so evaluate it on other rows.")
