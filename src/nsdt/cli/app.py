"""The nsdt command. Each command imports its libraries when it runs, so that --help is quick."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from nsdt.cli.fitting import fit, refit, simplify
from nsdt.cli.reports import compare, data, tables
from nsdt.cli.scoring import drift, evaluate, explain, export, predict, report, rules
from nsdt.cli.upload import upload
from nsdt.console import use_utf8_output
from nsdt.errors import InputError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"nsdt {version('nsdt')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Neural Symbolic Decision Trees."""


command: Callable[..., None]
for command in (fit, predict, evaluate, rules, explain, refit, simplify, report, export, drift):
    app.command(rich_help_panel="Your own table")(command)
for command in (data, tables, compare, upload):
    app.command(rich_help_panel="The paper's experiments")(command)


def main() -> None:
    use_utf8_output()
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
