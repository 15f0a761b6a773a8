"""nsdt rules: read a model."""

from typing import Annotated

import typer

from nsdt.cli.options import ModelFile
from nsdt.cli.printing import print_rules


def rules(
    model: ModelFile,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="List only the N most important.")
    ] = None,
) -> None:
    """List a model's rules by importance, with weight, support and outcome."""
    from nsdt.rules.ruleset import RuleSet

    print_rules(RuleSet.load(model), top)
