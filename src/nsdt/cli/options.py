"""Arguments that several commands take, and their checks."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from nsdt.atomic import is_input
from nsdt.errors import InputError

if TYPE_CHECKING:
    from nsdt.files.options import ReadOptions
    from nsdt.ruleset import RuleSet


def _check_threshold(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise InputError(f"--threshold must be a probability from 0 to 1, not {value}")
    return value


def _reading(help: str, *flags: str, metavar: str | None = None) -> Any:
    return typer.Option(*flags, help=help, metavar=metavar, rich_help_panel="Reading the file")


ModelFile = Annotated[Path, typer.Argument(help="A model file from `nsdt fit`.")]
TableFile = Annotated[
    Path, typer.Argument(help="A CSV, TSV or ARFF file (gzipped too), Parquet or Excel.")
]
NewModelFile = Annotated[Path, typer.Option(help="The model file to write.")]
Threshold = Annotated[
    float | None,
    typer.Option(
        metavar="P",
        callback=_check_threshold,
        help="Of two classes, predict the positive one above this.",
        show_default="0.5",
    ),
]
SampleWeight = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The column of row weights.")
]

Separator = Annotated[str | None, _reading("Between cells, or 'tab'.", metavar="CHAR")]
Decimal = Annotated[str | None, _reading("The decimal mark: . or ,", metavar="CHAR")]
Encoding = Annotated[str | None, _reading("Such as cp1252; else UTF-8.", metavar="NAME")]
HeaderLine = Annotated[int | None, _reading("The line of column names.", metavar="N")]
Sheet = Annotated[str | None, _reading("The Excel sheet.", metavar="NAME")]
DayFirst = Annotated[bool | None, _reading("How to read 01/02/2024.", "--day-first/--month-first")]
Missing = Annotated[
    list[str] | None,
    _reading("Codes for missing, as in age=-1,999. Repeatable.", metavar="COLUMN=VALUES"),
]
BlankTarget = Annotated[
    str | None, _reading("A blank target is 0, or its row is left out.", metavar="zero|skip")
]


def read_options(
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    header_line: HeaderLine = None,
    sheet: Sheet = None,
    day_first: DayFirst = None,
    missing: Missing = None,
    blank_target: BlankTarget = None,
) -> "ReadOptions":
    from nsdt.files.options import ReadOptions

    codes = values_by_column(missing, "--missing", "age=-1,999")
    given: Any = separator, decimal, encoding, header_line, sheet, day_first
    return ReadOptions(*given, missing=codes, blank_target=cast(Any, blank_target))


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
