"""Small files for the tests of `open_source`, and a way to see all that it returns."""

import io
import zipfile
from dataclasses import dataclass

import openpyxl
import pandas as pd

from nsdt.files.formats import open_source
from nsdt.files.options import ReadOptions


@dataclass
class Table:
    names: list[str]
    cells: pd.DataFrame
    notices: str

    @property
    def lines(self):
        return self.cells.index.tolist()

    @property
    def rows(self):
        return self.cells.astype(object).where(self.cells.notna(), None).to_numpy().tolist()


def read(path, *wanted, only_wanted=False, **options):
    with open_source(path, wanted, ReadOptions(**options), only_wanted=only_wanted) as source:
        cells = pd.concat(source.batches)
    return Table(source.names, cells, "".join(source.take_notices()))


def workbook(rows, **cells):
    """Return the bytes of a workbook with these rows, and further cells such as `F9="note"`."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for reference, value in cells.items():
        book.active[reference] = value
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}
