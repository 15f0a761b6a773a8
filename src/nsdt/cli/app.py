"""The nsdt command. Each command imports its libraries when it runs, so that --help is quick."""

import sys

import typer

from nsdt.cli.compare import compare
from nsdt.cli.data import data
from nsdt.cli.evaluate import evaluate
from nsdt.cli.explain import explain
from nsdt.cli.export import export
from nsdt.cli.fit import fit
from nsdt.cli.predict import predict
from nsdt.cli.refit import refit
from nsdt.cli.report import report
from nsdt.cli.rules import rules
from nsdt.cli.tables import tables
from nsdt.cli.upload import upload
from nsdt.console import use_utf8_output
from nsdt.errors import InputError

app = typer.Typer(
    help="Neural Symbolic Decision Trees.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

for command in (fit, predict, evaluate, rules, explain, refit, report, export):
    app.command(rich_help_panel="Your own table")(command)
for command in (data, tables, compare, upload):
    app.command(rich_help_panel="The paper's experiments")(command)


def main() -> None:
    use_utf8_output()
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
