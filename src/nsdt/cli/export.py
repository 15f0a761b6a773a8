"""nsdt export: write a model as SQL."""

from pathlib import Path
from typing import Annotated

import typer

from nsdt.atomic import write_text
from nsdt.cli.options import ModelFile, check_out
from nsdt.cli.printing import say


def export(
    model: ModelFile,
    table: Annotated[str, typer.Option(metavar="NAME", help="The table, or SCHEMA.TABLE.")],
    sql: Annotated[bool, typer.Option("--sql", help="Write SQL, the only format.")] = True,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column to carry through, as an id. Repeatable."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The file to write.", show_default="standard output")
    ] = None,
) -> None:
    """Write a SQL SELECT that gives the model's probabilities in SQLite or DuckDB."""
    from nsdt.rules.ruleset import RuleSet

    query = RuleSet.load(model).to_sql(table, keep=keep or ())
    if out is None:
        print(query)
        return
    check_out(out, model)
    write_text(out, query + "\n")
    say(f"Wrote {out}")
