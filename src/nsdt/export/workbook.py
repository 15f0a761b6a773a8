"""The card as an Excel workbook: one sheet to print, with its numbers as numbers."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import zip_longest
from pathlib import Path
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np

from nsdt.atomic import atomic_path
from nsdt.errors import InputError
from nsdt.rules.card import Card, card
from nsdt.rules.model import RowStatistics, RuleModel
from nsdt.rules.printing import (
    card_notes,
    legend,
    missing_notes,
    printed_rows,
    row_names,
    table_title,
)
from nsdt.rules.text import quoted
from nsdt.table.columns import Floats

if TYPE_CHECKING:
    from openpyxl.worksheet.worksheet import Worksheet

Line = dict[str, tuple[Any, str]]  # by heading, a cell's value and its number format

LABEL_WIDTH = 46
NUMBER_WIDTH = 13
MAX_CELL_CHARACTERS = 32_767  # Excel's limit
NEVER_SAVED = datetime(2001, 1, 1)  # a card's time of last change, until a spreadsheet saves it


def write_card(
    model: RuleModel, path: str | os.PathLike[str], points: Sequence[float] | None
) -> None:
    """Do what `RuleSet.to_excel` documents."""
    from openpyxl import Workbook
    from openpyxl.writer.excel import ExcelWriter

    if Path(path).suffix.lower() != ".xlsx":
        raise InputError(f"{Path(path).name} would hold a workbook; end the name in .xlsx")
    shown, book = card(model, points), Workbook()
    sheet = book.active
    sheet.title = "Card"
    notes = card_notes(model, shown) + missing_notes(shown) + legend([j.rule for j in shown.joint])
    blocks = list(_blocks(model, shown))
    n_columns = max(len(lines[0]) for _, lines in blocks)
    for note in (*notes, f"Model digest: {model.digest}"):
        _add_note(sheet, note.replace("\n", " "), n_columns)
    for title, lines in blocks:
        sheet.append([])
        _add_line(sheet, [(text, "@") for text in (title, *list(lines[0])[1:])], is_header=True)
        for line in lines:
            _add_line(sheet, list(line.values()))
    for letter in ascii_uppercase[:n_columns]:
        sheet.column_dimensions[letter].width = LABEL_WIDTH if letter == "A" else NUMBER_WIDTH
    sheet.sheet_view.showGridLines = False
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    book.properties.modified = NEVER_SAVED  # `book.save` would set it
    with atomic_path(path) as scratch, ZipFile(scratch, "w", ZIP_DEFLATED) as archive:
        ExcelWriter(book, archive).write_data()


def is_unedited_card(path: Path) -> bool:
    """Whether this is a card that no program has saved since `write_card` wrote it."""
    with suppress(BadZipFile, KeyError), ZipFile(path) as archive:
        stamp = f">{NEVER_SAVED.isoformat()}Z</dcterms:modified>"
        return stamp.encode() in archive.read("docProps/core.xml")
    return False


def _blocks(model: RuleModel, shown: Card) -> Iterator[tuple[str, list[Line]]]:
    """Yield the title and the lines of the start, of each table and of the joint rules."""
    start = _lines(model, shown, "every row", np.array([shown.start] * 2), None, ())
    yield "Start", [dict(list(line.items())[: 3 if "class" in line else 2]) for line in start]
    for table in shown.tables:
        lines = []
        for row in printed_rows(table):
            label = ", ".join(row_names(table, row))
            lines += _lines(
                model, shown, label, row.effects, row.statistics, row.numbers, row.far_end
            )
        yield table_title(shown, table), lines
    lines = []
    for joint in shown.joint:
        label, effects = " and ".join(map(str, joint.rule.conditions)), [joint.rule.weights] * 2
        lines += _lines(model, shown, label, np.array(effects), joint.statistics, [joint.number])
    if lines:
        yield "Joint rules", lines


def _lines(
    model: RuleModel,
    shown: Card,
    label: str,
    effects: Floats,
    statistics: RowStatistics | None,
    numbers: Sequence[int],
    far_end: int = 0,
) -> list[Line]:
    """Return a line for each output. A range has a second effect, for its upper end."""
    is_log, known = model.objective.link_name == "log", statistics or RowStatistics(0, 0)
    digits = f"0.{'0' * shown.decimals}".rstrip(".")
    signed, mean = f"+{digits};-{digits};0", "0.0%" if model.labels else "General"
    name, lines = "points" if shown.points else "effect", []
    for output, (first, last) in enumerate(effects.round(shown.decimals + 8).T.tolist()):
        line: Line = {"": (label, "@")}
        if len(model.labels) > 2:
            line["class"] = quoted(str(model.labels[output])), "@"
        line[name] = first, signed
        line[f"{name} at upper end"] = None if last == first else last, signed
        if is_log:
            line["relativity"] = np.exp(first), digits
            line["relativity at upper end"] = None if last == first else np.exp(last), digits
        if shown.interval_level:
            bounds = [side[far_end][output] for side in (known.lower, known.upper) if side]
            for side, bound in zip_longest(("from", "to"), bounds if any(bounds) else ()):
                cell = (np.exp(bound), digits) if is_log and bound is not None else (bound, signed)
                line[f"{shown.interval_level:.0%} interval {side}"] = cell
        if statistics:
            line |= {"rows": (known.n_rows, "#,##0"), "share": (known.share, "0.0%")}
            if model.exposure is not None:
                line["exposure"] = known.exposure, "#,##0.0"
            for heading, means in (("actual", known.actual), ("expected", known.expected)):
                line[heading] = means[output] if means else None, mean
        line["rule"] = ", ".join(map(str, numbers)) or None, "@"
        lines.append(line)
    return lines


def _add_note(sheet: "Worksheet", text: str, n_columns: int) -> None:
    _add_line(sheet, [(text, "@")])
    row, width = sheet.max_row, LABEL_WIDTH + NUMBER_WIDTH * (n_columns - 1)
    sheet.merge_cells(start_row=row, end_row=row, start_column=1, end_column=n_columns)
    sheet.row_dimensions[row].height = 15 * (1 + len(text) // width)  # Excel fits no merged cell


def _add_line(
    sheet: "Worksheet", cells: Sequence[tuple[Any, str]], *, is_header: bool = False
) -> None:
    from openpyxl.cell import Cell
    from openpyxl.styles import Alignment, Font, PatternFill

    line: list[Cell] = []
    for value, number_format in cells:
        if isinstance(value, str) and len(value) > MAX_CELL_CHARACTERS:
            raise InputError("a group of levels is too long for a cell; write the card as text")
        cell = Cell(sheet, value=value)
        if isinstance(value, str):
            cell.data_type = "s"  # never a formula or an error code
        else:
            cell.number_format = number_format
        cell.alignment = Alignment("right" if line else "left", "top", wrap_text=True)
        if is_header:
            cell.font, cell.fill = Font(bold=True), PatternFill("solid", fgColor="E8ECF1")
        line.append(cell)
    sheet.append(line)
