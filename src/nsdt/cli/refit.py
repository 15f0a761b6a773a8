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
from nsdt.errors import count_of

if TYPE_CHECKING:
    from nsdt.ruleset import RuleSet
    from nsdt.workflow import Outcome


def refit(
    model: ModelFile,
    file: TableFile,
    out: NewModelFile,
    drop_rule: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="A rule's number in nsdt rules. Repeatable."),
    ] = None,
    rules: Annotated[
        Path | None, typer.Option(help="Use the rules in this edited text from nsdt rules --out.")
    ] = None,
    keep_weights: Annotated[
        bool, typer.Option("--keep-weights", help="Keep the weights as they are written.")
    ] = False,
    sample_weight: SampleWeight = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
    day_first: options.DayFirst = None,
    missing: options.Missing = None,
) -> None:
    """Drop or edit rules, and fit their weights again on a labelled file."""
    from nsdt.ruleset import RuleSet
    from nsdt.workflow import refit_file

    reading = read_options(separator, decimal, encoding, header_line, sheet, day_first, missing)
    check_out(out, model, file, rules)
    old = RuleSet.load(model)
    result = refit_file(
        old,
        file,
        drop=drop_rule or (),
        edited=rules,
        keep_weights=keep_weights,
        sample_weight=sample_weight,
        reading=reading,
    )
    _save(result, out)
    if keep_weights:
        say("The weights are as written.")
    else:
        _say_what_weights_follow(old, file)
    say(f"Coverage and rates now describe {file.name}, and `nsdt drift` compares with it.")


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
    from nsdt.ruleset import RuleSet
    from nsdt.workflow import simplify_file

    reading = read_options(separator, decimal, encoding, header_line, sheet, day_first, missing)
    check_out(out, model, file)
    rules = RuleSet.load(model)
    result = simplify_file(
        rules, file, max_total_conditions, sample_weight=sample_weight, reading=reading
    )
    _save(result, out)
    _say_what_weights_follow(rules, file)


def _save(result: "Outcome", out: Path) -> None:
    from nsdt.explain.effects import outcome

    rules = result.rules
    rules.save(out)
    warn(result.warnings)
    conditions = count_of(sum(len(rule.conditions) for rule in rules), "condition")
    say(
        f"Wrote {out}: {count_of(len(rules), 'rule')} for {outcome(rules)}, with {conditions}. "
        "The rules have new numbers."
    )


def _say_what_weights_follow(old: "RuleSet", file: Path) -> None:
    say(f"Its weights have seen every row of {file.name}, so evaluate it on other rows.")
    if old.refitting.has_teacher:
        say(
            "The old model was fitted with a teacher. A plain refit goes back to the labels, "
            f"so the new weights follow {old.target!r} itself, and may score differently."
        )
