"""Text for the terminal. Nothing here reads markup, so users' names and levels stay text."""

import shutil
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from nsdt.ruleset import RuleSet
    from nsdt.table.objectives import Objective
    from nsdt.table.scores import AnyScores

_UNLIMITED = 10_000  # piped text is not wrapped
_RULE_INDENT = 11


def say(text: str = "", *, indent: int = 0, err: bool = False) -> None:
    """Print a line with control characters spelled out, wrapped with a hanging indent.

    A newline at its start is kept, as an empty line.
    """
    width, line = max(_width(), indent + 20), _printable(text.removeprefix("\n"))
    lines = [""] if text.startswith("\n") else []
    lines += textwrap.wrap(line, width, subsequent_indent=" " * indent, break_on_hyphens=False)
    typer.echo("\n".join(lines), err=err)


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


def print_scores(objective: "Objective", by_model: Mapping[str, "AnyScores"]) -> None:
    from nsdt.explain.scores import score_text, score_titles

    rows = [
        [title, *(score_text(scores, key) for scores in by_model.values())]
        for key, title in score_titles(objective, with_means=True).items()
    ]
    print_table(["", *by_model], rows, align="l" + "r" * len(by_model))


def print_rules(rules: "RuleSet", top: int | None) -> None:
    """Print the model's own text, with each rule's number and importance above it."""
    from nsdt.explain.effects import score_decimals
    from nsdt.rules.printing import rule_text

    decimals = score_decimals(rules, 3)
    introduction = rules.describe(top).partition("\n\n")[0]
    say(introduction.replace("\n", " "))
    for number, rule in enumerate(rules.rules[:top], start=1):
        say()
        say(f"Rule {number}, importance {rule.importance:.{decimals}f}")
        for line in rule_text(rules, rule).splitlines():
            if len(line) > _width() and line.endswith("]") and "  [" in line:
                reading, _, softness = line.rpartition("  [")
                say(reading, indent=_RULE_INDENT)
                line = " " * _RULE_INDENT + f"[{softness}"
            say(line, indent=_RULE_INDENT)
    if top is not None and top < len(rules):
        say()
        say(f"… and {len(rules) - top} more, which `nsdt rules` lists.")


def _width() -> int:
    return shutil.get_terminal_size((_UNLIMITED, 0)).columns


def _printable(text: str) -> str:
    if text.isprintable():
        return text
    from nsdt.rules.text import is_visible

    return "".join(char if is_visible(char) else repr(char)[1:-1] for char in text)
