"""nsdt export: write a model as SQL or ONNX."""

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
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="For SQL: the table, or SCHEMA.TABLE.")
    ] = None,
    sql: Annotated[bool, typer.Option("--sql", help="Write SQL, as is the default.")] = False,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column to carry through, as an id. Repeatable."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="The file to write.", show_default="standard output; with --onnx, MODEL.onnx"
        ),
    ] = None,
    dialect: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="postgres or spark.", show_default="SQL for SQLite and DuckDB"
        ),
    ] = None,
    onnx: Annotated[bool, typer.Option("--onnx", help="Write an ONNX graph.")] = False,
) -> None:
    """Write the model as a SELECT for SQLite, DuckDB, PostgreSQL or Spark, or as ONNX."""
    from nsdt.export.sql.caveats import caveats
    from nsdt.rules.rule import used_columns
    from nsdt.ruleset import RuleSet

    if onnx:
        of_sql = {"--sql": sql, "--table": table, "--keep": keep, "--dialect": dialect}
        if given := [flag for flag, value in of_sql.items() if value]:
            raise InputError(f"{given[0]} is for SQL; leave out either it or --onnx")
        _export_onnx(model, out or model.with_suffix(".onnx"))
        return
    if out is not None and out.suffix.lower() == ".onnx":
        raise InputError(f"{out.name} would hold SQL; add --onnx, or end the name in .sql")
    if table is None:
        raise InputError("SQL needs the table to score; give --table NAME, or --onnx for ONNX")
    rules = RuleSet.load(model)
    query = rules.to_sql(table, keep=keep or (), dialect=dialect)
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


def _export_onnx(model: Path, out: Path) -> None:
    from nsdt.ruleset import RuleSet

    check_out(out, model)
    rules = RuleSet.load(model)
    notes = rules.to_onnx(out)
    say(f"Wrote {out}, with model digest {rules.digest}")
    for note in notes:
        say(f"  {note}")
