"""The cells of an Excel workbook as text, so that they are read just as a CSV file's are."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import openpyxl

from nsdt.errors import InputError
from nsdt.io.layout import Row
from nsdt.io.names import name_key
from nsdt.tabular.columns import level_name
from nsdt.tabular.frames import quote_all

_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


class Workbook:
    def __init__(self, file: IO[bytes], decimal: str) -> None:
        self._decimal = decimal
        with _refusing_damage():
            self._book = openpyxl.load_workbook(file, read_only=True, data_only=True)

    def sheets(self, chosen: str | None) -> list[str]:
        """Return the name of the chosen sheet, or else those of the visible ones."""
        sheets = self._book.worksheets
        if chosen is None:
            return [sheet.title for sheet in sheets if sheet.sheet_state == "visible"]
        names = [sheet.title for sheet in sheets]
        if found := [name for name in names if name_key(name) == name_key(chosen)]:
            return found[:1]
        raise InputError(f"--sheet {chosen!r} is not among its sheets, {quote_all(names)}")

    def rows(self, name: str, n_rows: int | None = None) -> list[Row]:
        with _refusing_damage():
            sheet = self._book[name]
            sheet.reset_dimensions()  # some programs write wrong ones, which would cut the table
            rows: list[Row] = []
            for line, row in enumerate(sheet.iter_rows(max_row=n_rows, values_only=True), 1):
                if any(value is not None for value in row):
                    rows.append((line, [self._text(value) for value in row]))
                elif rows and rows[-1][1]:  # one stands for a run, which may be a million long
                    rows.append((line, []))
        width = max((len(cells) for _, cells in rows), default=0)
        return [(line, cells + [""] * (width - len(cells))) for line, cells in rows]

    def _text(self, value: Any) -> str:
        if not isinstance(value, float):
            return "" if value is None else str(value)
        text = level_name(value)
        # A fourth decimal keeps the number 1.234 from being taken for 1234.
        return (text + "0" * bool(_LIKE_THOUSANDS.fullmatch(text))).replace(".", self._decimal)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        cause = " ".join(str(error).split())[:120]
        raise InputError(
            f"this is damaged, or not an Excel workbook ({cause}); save it as .xlsx or CSV"
        ) from None
