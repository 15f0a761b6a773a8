"""nsdt rules: read a model."""

from pathlib import Path
from typing import Annotated

import typer

from nsdt.atomic import write_text
from nsdt.cli.options import ModelFile, check_out
from nsdt.cli.printing import print_rules, say
from nsdt.errors import InputError, count_of


def rules(
    model: ModelFile,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="List only the N most important.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Write ramp rules as text to edit, for nsdt refit --rules.")
    ] = None,
) -> None:
    """List a model's rules by importance, or write them as text to edit."""
    from nsdt.ruleset import RuleSet

    loaded = RuleSet.load(model)
    if out is None:
        print_rules(loaded, top)
        return
    if top is not None:
        raise InputError("--out writes every rule; leave out --top, and delete rules in the text")
    check_out(out, model)
    write_text(out, loaded.to_text())
    say(f"Wrote {out}: {count_of(len(loaded), 'rule')}, to edit for nsdt refit --rules")
