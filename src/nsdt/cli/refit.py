"""nsdt refit: drop rules from a model, and fit the weights of the others again."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nsdt.cli.options import ModelFile, TableFile, check_out, reads_a_table
from nsdt.cli.printing import outcome, say, warn

if TYPE_CHECKING:
    from nsdt.io.options import ReadOptions


@reads_a_table
def refit(
    model: ModelFile,
    file: TableFile,
    out: Annotated[Path, typer.Option(help="The new model file to write.")],
    drop_rule: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="A rule's number in nsdt rules. Repeatable."),
    ] = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Drop rules that you reject, and fit the others' weights again on a labelled file."""
    import numpy as np

    from nsdt.explain.inputs import options_for, read_labelled
    from nsdt.explain.reasons import SHARES_NOTE, training_shares
    from nsdt.rules.ruleset import RuleSet

    check_out(out, model, file)
    rules = RuleSet.load(model)
    reading = options_for(rules, reading)
    table = read_labelled(file, rules.columns, rules.target, rules.labels, reading)
    rules = rules.refit(table.X, np.array(rules.labels)[table.y.astype(int)], drop=drop_rule or ())
    notes = rules.notes | {
        "file": file.name,
        "fingerprint": table.fingerprint,
        "n_training_rows": len(table.y),
        SHARES_NOTE: training_shares(rules, table.X),
    }
    replace(rules, notes=notes).save(out)
    warn(table.notices)
    size = f"{len(rules):,} rule{'s' * (len(rules) != 1)}"
    say(f"Wrote {out}: {size} for {outcome(rules)}, numbered afresh.")
    say(f"Its weights have seen every row of {file.name}, so evaluate it on other rows.")
