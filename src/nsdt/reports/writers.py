"""A table as plain text, Markdown or CSV."""

import csv
import io
import re
from collections.abc import Callable

from nsdt.files.text import as_text
from nsdt.reports.table import FAILED, Blank, Cell, Number, Table

MAX_PADDING = 60  # one long cell should not widen every line


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def is_numeric(table: Table, index: int) -> bool:
    return not any(isinstance(cell, str) for cell in table.column(index))


def printed_rows(
    table: Table, escape: Callable[[str], str], bold: Callable[[str], str] = str
) -> list[list[str]]:
    """The header and the rows as text."""

    def show(cell: Cell) -> str:
        if not isinstance(cell, Number):
            return escape(cell.value if isinstance(cell, Blank) else cell)
        sign = "+" if cell.signed and cell.rounded else ""
        text = f"{cell.rounded:{sign},.{cell.digits}f}".replace("-", "−")
        if cell.spread is not None:
            text += f" ± {cell.spread:.{cell.digits}f}"
        if cell.lacks_seeds:
            text += f" (n={cell.n_seeds})"
        return bold(escape(text)) if cell.bold else escape(text)

    return [list(map(escape, table.header)), *(list(map(show, row)) for row in table.rows)]


def _padded(table: Table, rows: list[list[str]]) -> list[list[str]]:
    widths = [min(max(3, *map(len, column)), MAX_PADDING) for column in zip(*rows, strict=True)]
    justify = [str.rjust if is_numeric(table, i) else str.ljust for i in range(len(widths))]
    return [[justify[i](text, widths[i]) for i, text in enumerate(row)] for row in rows]


def to_text(table: Table) -> str:
    rows = _padded(table, printed_rows(table, one_line))
    return "\n".join("  ".join(row).rstrip() for row in rows)


def escape_markdown(text: str) -> str:
    text = one_line(text).replace("&", "&amp;").replace("<", "&lt;")
    # An underscore inside a word is never markup, and feature names are full of them.
    return re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def to_markdown(table: Table) -> str:
    caption = f"**{escape_markdown(table.title)}.** {escape_markdown(table.caption)}\n"
    if not table.rows:
        return caption
    header, *rows = _padded(table, printed_rows(table, escape_markdown, "**{}**".format))
    rule = [
        "-" * (len(name) - 1) + (":" if is_numeric(table, index) else "-")
        for index, name in enumerate(header)
    ]
    return caption + "\n" + "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def _csv_columns(name: str, cells: list[Cell]) -> list[list[str]]:
    def digits(value: float | None) -> str:
        return "" if value is None else f"{round(value, 6) + 0.0:.15g}"

    def field(cell: Cell) -> str:
        if isinstance(cell, Number):
            return digits(cell.value)
        if isinstance(cell, Blank):
            return cell.value if cell is FAILED else ""
        return as_text(cell)

    columns = [[as_text(name), *map(field, cells)]]
    numbers = [cell if isinstance(cell, Number) else Number(0) for cell in cells]
    if any(cell.n_seeds for cell in numbers):
        columns.append([as_text(f"{name} sd"), *(digits(cell.spread) for cell in numbers)])
        columns.append([as_text(f"{name} seeds"), *(digits(cell.n_seeds) for cell in numbers)])
    return columns


def to_csv(table: Table) -> str:
    """One header line. A mean's spread and number of seeds get columns of their own."""
    columns = [
        column
        for index, name in enumerate(table.header)
        for column in _csv_columns(name, table.column(index))
    ]
    if table.budget is not None:  # a CSV file has no caption to say so
        columns += _csv_columns("Budget", [table.budget for _ in table.rows])
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows(zip(*columns, strict=True))
    return file.getvalue()
