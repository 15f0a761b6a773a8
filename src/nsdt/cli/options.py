"""Arguments that several commands take, and their checks."""

import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nsdt.errors import InputError

if TYPE_CHECKING:
    from nsdt.io.options import ReadOptions


def _check_threshold(value: float) -> float:
    if not 0 <= value <= 1:
        raise InputError(f"--threshold must be a probability from 0 to 1, not {value}")
    return value


ModelFile = Annotated[Path, typer.Argument(help="A model file from `nsdt fit`.")]
TableFile = Annotated[Path, typer.Argument(help="A CSV, TSV (gzipped too), Parquet or Excel file.")]
Threshold = Annotated[
    float,
    typer.Option(
        metavar="P", callback=_check_threshold, help="Predict the positive label above this."
    ),
]


def _reading(kind: Any, help: str, *flags: str, metavar: str | None = None) -> Any:
    option = typer.Option(*flags, help=help, metavar=metavar, rich_help_panel="Reading the file")
    return Annotated[kind | None, option]


_READING = {
    "separator": _reading(str, "Between cells, or 'tab'.", metavar="CHAR"),
    "decimal": _reading(str, "The decimal mark: . or ,", metavar="CHAR"),
    "encoding": _reading(str, "Such as cp1252; else UTF-8.", metavar="NAME"),
    "header_line": _reading(int, "The line of column names.", metavar="N"),
    "sheet": _reading(str, "The Excel sheet.", metavar="NAME"),
    "day_first": _reading(bool, "How to read 01/02/2024.", "--day-first/--month-first"),
    "missing": _reading(
        list[str], "Codes for missing, as in age=-1,999. Repeatable.", metavar="COLUMN=VALUES"
    ),
}


def reads_a_table(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options, which reach it as one argument, `reading`."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        reading = _read_options(**{name: arguments.pop(name) for name in _READING})
        command(**arguments, reading=reading)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _READING.items()
    ]
    # Typer takes a command's options from these two.
    run.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + shared}
    return run


def _read_options(missing: list[str] | None, **others: Any) -> "ReadOptions":
    from nsdt.io.options import ReadOptions

    codes: dict[str, tuple[str, ...]] = {}
    for entry in missing or ():
        column, _, listed = entry.rpartition("=")
        values = [value.strip() for value in listed.split(",") if value.strip()]
        if not column or not values:
            raise InputError(f"--missing takes COLUMN=VALUES, such as age=-1,999, not {entry!r}")
        codes[column] = (*codes.get(column, ()), *values)
    return ReadOptions(missing=codes, **others)


def check_out(out: Path, *inputs: Path | None) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    if out.exists() and not out.is_file():
        raise InputError(f"--out {str(out)!r} is a folder or a device; name a file")
    if out.exists() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"--out {str(out)!r} is one of the inputs; choose another name")
    folder = next(parent for parent in out.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(
            f"cannot write {str(out)!r}, as {str(folder)!r} is not a writable folder; "
            "choose another --out"
        )
