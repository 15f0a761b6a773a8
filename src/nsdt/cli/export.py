"""nsdt export: write a model as SQL."""

import re
from pathlib import Path
from typing import Annotated

import typer

from nsdt.atomic import write_text
from nsdt.cli.options import ModelFile, check_out
from nsdt.cli.printing import say, warn
from nsdt.errors import InputError

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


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
    """Write a SQL SELECT that gives the model's predictions in SQLite or DuckDB."""
    from nsdt.export.sql.caveats import caveats
    from nsdt.rules.rule import used_columns
    from nsdt.rules.ruleset import RuleSet

    rules = RuleSet.load(model)
    query = rules.to_sql(table, keep=keep or ())
    if out is not None:
        check_out(out, model)
        write_text(out, query + "\n")
        say(f"Wrote {out}")
    elif _CONTROL_CHARACTER.search(query):  # SQL can escape one in a value, but not in a name
        raise InputError(
            "a name or label has a control character, so it is not printed; give --out"
        )
    else:
        print(query)
    warn(caveats(used_columns(rules).values()))
