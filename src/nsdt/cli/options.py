"""Arguments that several commands take, and their checks."""

import inspect
import os
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

from nsdt.atomic import is_input
from nsdt.errors import InputError

if TYPE_CHECKING:
    from nsdt.files.options import ReadOptions
    from nsdt.ruleset import RuleSet


def option(metavar: str, help: str, default: str | bool = True, **limits: Any) -> Any:
    """Declare an option that takes a value. `default` is how --help words its default."""
    return typer.Option(metavar=metavar, help=help, show_default=default, **limits)


def _reading(metavar: str | None, help: str, *flags: str) -> Any:
    return typer.Option(*flags, help=help, metavar=metavar, rich_help_panel="Reading the file")


ModelFile = Annotated[Path, typer.Argument(help="A model file from `nsdt fit`.")]
TableFile = Annotated[
    Path, typer.Argument(help="A CSV, TSV or ARFF file (gzipped too), Parquet or Excel.")
]
NewModelFile = Annotated[Path, typer.Option(help="The model file to write.")]
Threshold = Annotated[
    float | None, option("P", "Of two classes, predict the positive one above this.", "0.5")
]
RememberedWeights = Annotated[
    str | None, option("COLUMN", "The column of row weights.", "that of the fit")
]
Unweighted = Annotated[bool, typer.Option("--unweighted", help="Count each row once.")]


def read_options(
    separator: Annotated[str | None, _reading("CHAR", "Between cells, or 'tab'.")] = None,
    decimal: Annotated[str | None, _reading("CHAR", "The decimal mark: . or ,")] = None,
    encoding: Annotated[str | None, _reading("NAME", "Such as cp1252; else UTF-8.")] = None,
    header_line: Annotated[int | None, _reading("N", "The line of column names.")] = None,
    sheet: Annotated[str | None, _reading("NAME", "The Excel sheet.")] = None,
    day_first: Annotated[
        bool | None, _reading(None, "How to read 01/02/2024.", "--day-first/--month-first")
    ] = None,
    missing: Annotated[
        list[str] | None,
        _reading("COLUMN=VALUES", "Codes for missing, as in age=-1,999. Repeatable."),
    ] = None,
    blank_target: Annotated[
        str | None, _reading("zero|skip", "A blank target is 0, or its row is left out.")
    ] = None,
) -> "ReadOptions":
    from nsdt.files.options import ReadOptions

    codes = values_by_column(missing, "--missing", "age=-1,999")
    layout = ReadOptions(separator, cast(Any, decimal), encoding, header_line, sheet, day_first)
    return replace(layout, missing=codes, blank_target=cast(Any, blank_target))


def reads_a_table(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `read_options`, in place of its parameter `reading`."""
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    shared = inspect.signature(read_options).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        reading = read_options(**{name: given.pop(name) for name in shared})
        command(**given, reading=reading)

    parameters = [*own, *shared.values()]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run


def row_weights(column: str | None, is_unweighted: bool) -> str | Literal[1] | None:
    if is_unweighted and column is not None:
        raise InputError("give --sample-weight or --unweighted, not both")
    return 1 if is_unweighted else column


def values_by_column(
    entries: list[str] | None, flag: str, example: str
) -> dict[str, tuple[str, ...]]:
    codes: dict[str, tuple[str, ...]] = {}
    for entry in entries or ():
        column, _, listed = entry.rpartition("=")
        values = [value.strip() for value in listed.split(",") if value.strip()]
        if not column or not values:
            raise InputError(f"{flag} takes COLUMN=VALUES, such as {example}, not {entry!r}")
        codes[column] = (*codes.get(column, ()), *values)
    return codes


def threshold_for(rules: "RuleSet", given: float | None) -> float:
    if given is not None and not 0 <= given <= 1:
        raise InputError(f"--threshold must be a probability from 0 to 1, not {given}")
    if given is not None and len(rules.labels) != 2:
        has = f"has {len(rules.labels)}" if rules.labels else "is an amount"
        raise InputError(f"--threshold needs two classes, and {rules.target!r} {has}; leave it out")
    return 0.5 if given is None else given


def check_out(out: Path, *inputs: Path | None) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    if out.exists() and not out.is_file():
        raise InputError(f"--out {str(out)!r} is a folder or a device; name a file")
    folder = next(parent for parent in out.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(
            f"cannot write {str(out)!r}, as {str(folder)!r} is not a writable folder; "
            "choose another --out"
        )
    if is_input(out, inputs):
        raise InputError(
            f"--out {str(out)!r} is one of the inputs, or inside one; choose another name"
        )
