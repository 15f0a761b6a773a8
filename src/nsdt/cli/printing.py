"""Text for the terminal. Nothing here reads markup, so users' names and levels stay text."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence

import typer

_UNLIMITED = 10_000  # piped text is not wrapped


def say(text: str = "", *, indent: int = 0, err: bool = False) -> None:
    """Print a line with control characters spelled out, wrapped with a hanging indent.

    A newline at its start is kept, as an empty line.
    """
    width, line = max(_width(), indent + 20), _printable(text.removeprefix("\n"))
    lines = [""] if text.startswith("\n") else []
    lines += textwrap.wrap(line, width, subsequent_indent=" " * indent, break_on_hyphens=False)
    typer.echo("\n".join(lines), err=err)


def print_lines(text: str) -> None:
    """Print text whose lines are aligned already, with control characters spelled out."""
    typer.echo("\n".join(map(_printable, text.split("\n"))))


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        say(f"warning: {message}", indent=2, err=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, align: str) -> None:
    """Print a table. `align` has a letter per column: l for left, r for right."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for title, side in zip(header, align, strict=True):
        table.add_column(
            Text(_printable(title)),
            justify="left" if side == "l" else "right",
            overflow="fold",
            no_wrap=side == "r",
        )
    for row in rows:
        table.add_row(*(Text(_printable(cell)) for cell in row))
    console = Console(width=_width(), color_system=None)
    with console.capture() as capture:
        console.print(table)
    typer.echo("\n".join(line.rstrip() for line in capture.get().splitlines()))


def _width() -> int:
    return shutil.get_terminal_size((_UNLIMITED, 0)).columns


def _printable(text: str) -> str:
    if text.isprintable():
        return text
    from nsdt.rules.text import is_visible

    return "".join(char if is_visible(char) else repr(char)[1:-1] for char in text)
