"""Reading a file to score, a chunk at a time. The model's columns read the cells."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from nsdt.errors import InputError
from nsdt.files.formats import open_source
from nsdt.files.kinds import DecimalMarks
from nsdt.files.options import (
    Names,
    ReadOptions,
    absent_code_warnings,
    absent_codes,
)
from nsdt.files.targets import (
    check_blanks,
    check_readable,
    fill_blanks,
    read_labels,
)
from nsdt.table.cells import (
    DecimalMark,
    SourceFormats,
    cell_text,
    describe_cell,
    from_arrow,
    is_text,
)
from nsdt.table.column_types import Candidate, match_levels, typed_cells
from nsdt.table.columns import CategoricalColumn, Column, NumericColumn, Reading
from nsdt.table.levels import loose_key
from nsdt.table.quantities import (
    ambiguous_number_message,
    find_ambiguous_number,
    read_quantities,
    shown_day_first,
    with_missing_codes,
)

_N_SURVEYED_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Chunk:
    """Rows in file order. The index counts the table's rows from 0, across chunks."""

    X: pd.DataFrame  # floats, dates and categories, under the model's names
    reading: Reading  # the same columns as the model scores them
    kept: pd.DataFrame  # as the file has them
    y: pd.Series | None  # if a target is given; rows without one are left out
    lines: pd.Index  # each row's line or row in the file
    n_unlabelled: int
    notices: list[str]
    unmatched_codes: list[str]  # warnings about all rows so far


def read_scoring(
    path: str | Path,
    columns: Sequence[Column],
    options: ReadOptions | None = None,
    *,
    keep: Sequence[str] = (),
    target: Column | None = None,
    optional: Sequence[Column] = (),
    if_present: Collection[str | None] = (),
) -> Iterator[Chunk]:
    """Read a table with a model's columns, and with the `optional` ones that can be read.

    The file may lack those of `columns` and `keep` that are named in `if_present`. The levels of
    a categorical `target` are its labels. `options.missing` must use the model's own names.
    """
    path, options = Path(path), options or ReadOptions()
    all_columns = [*columns, *optional, *([target] if target else [])]
    wanted = [*(column.name for column in all_columns), *keep]
    with open_source(path, wanted, options, only_wanted=True) as source:
        names = Names(source.names, path.name)
        absent = {name for name in if_present if name and name not in names}
        columns = [column for column in columns if column.name not in absent]
        places = _find_columns(names, columns, optional, path)
        kept = {name: names.find(name, "to be kept") for name in keep if name not in absent}
        target_place = {target.name: names.find(target.name, "the target")} if target else {}
        reader = _CellReader(all_columns, options, DecimalMarks(source.separator))
        n_rows, givens, ys = 0, [], []
        for raw in source.batches:
            numbers = pd.Series(range(n_rows, n_rows + len(raw)), raw.index)
            n_rows, y = n_rows + len(raw), None
            unmatched = reader.unmatched_codes(raw, places | target_place)
            for name, place in target_place.items():
                givens.append(from_arrow(raw[place].rename(name)))
                ys.append(y := reader.read_target(givens[-1], raw))
                raw = raw.loc[y.index]
            index = pd.Index(numbers[raw.index].to_numpy())
            X, reading, notices = reader.read(raw, index, places, {c.name for c in columns})
            yield Chunk(
                X=X,
                reading=reading,
                kept=pd.DataFrame({n: _of_one_type(raw[i]).array for n, i in kept.items()}, index),
                y=None if y is None else y.set_axis(index),
                lines=raw.index,
                n_unlabelled=len(numbers) - len(raw),
                notices=source.take_notices() + notices,
                unmatched_codes=unmatched,
            )
    can_be_zero = target and (target.type == "numeric" or "0" in target.levels)
    if target and can_be_zero and options.blank_target is None:
        y = pd.concat([part for part in ys if len(part)] or ys)
        check_blanks(pd.concat(givens), y, with_options(target, options).cell_format.missing_codes)


def with_options(column: Column, options: ReadOptions) -> Column:
    """Return the column as it reads a file for which these options are given."""
    cell_format = column.cell_format
    codes = [cell_text(code).strip() for code in options.missing.get(column.name, ())]
    if column.type == "categorical":
        merged = tuple(dict.fromkeys([*cell_format.missing_codes, *codes]))
        return replace(column, cell_format=replace(cell_format, missing_codes=merged))
    if options.decimal is not None:
        cell_format = replace(cell_format, decimal=options.decimal)
    if options.day_first is not None:
        cell_format = replace(cell_format, day_first=options.day_first)
    return replace(column, cell_format=with_missing_codes(cell_format, codes, column.is_date))


def _find_columns(
    names: Names, columns: Sequence[Column], optional: Sequence[Column], path: Path
) -> dict[str, int]:
    name_at: dict[int, str] = {}
    for column in columns:
        twin = name_at.setdefault(names.find(column.name, "the model needs it"), column.name)
        if twin != column.name:
            raise InputError(f"{path.name} has one column for both {twin!r} and {column.name!r}")
    for column in optional:
        if column.name in names:
            with suppress(InputError):  # two columns have its name
                name_at.setdefault(names.find(column.name, "a column"), column.name)
    return {name: index for index, name in name_at.items()}


def _of_one_type(cells: pd.Series) -> pd.Series:
    """A workbook's column may mix types, which an output file cannot, so it becomes text."""
    if cells.dtype != object:
        return cells
    return pd.Series(["" if cell is None else cell_text(cell) for cell in cells], dtype="str")


class _CellReader:
    """Reads chunks with the model's columns. A cell that contradicts its column is an error."""

    def __init__(self, columns: list[Column], options: ReadOptions, marks: DecimalMarks) -> None:
        self._columns = {column.name: with_options(column, options) for column in columns}
        self._options, self._marks = options, marks
        self._unmatched = {name: list(codes) for name, codes in options.missing.items()}
        self._warned: set[str] = set()

    def read(
        self, raw: pd.DataFrame, index: pd.Index, places: dict[str, int], needed: Collection[str]
    ) -> tuple[pd.DataFrame, Reading, list[str]]:
        """Return the typed cells, their reading and notices. Only `needed` columns raise errors."""
        typed, reading, notices = {}, Reading(index, {}), []
        for name, place in places.items():
            try:
                cells = from_arrow(raw[place].rename(name))
                column = self._settled(cells, raw)
                if column.type == "categorical":
                    cells = match_levels(cells, column.matcher)
                    reading.values[name] = column.read(cells)
                    if name not in self._warned and (found := _misspellings(column, cells)):
                        self._warned.add(name)
                        notices += found
                else:
                    cells = self._read_quantities(column, cells, reading)
                typed[name] = cells.array
            except InputError:
                if name in needed:
                    raise
        formats = {name: self._columns[name].cell_format for name in typed}
        percentages = SourceFormats({name: f for name, f in formats.items() if f.unit == "%"})
        return percentages.attach(pd.DataFrame(typed, index)), reading, notices

    def read_target(self, cells: pd.Series, raw: pd.DataFrame) -> pd.Series:
        """Return the labels or amounts of the rows that have one."""
        codes = self._columns[cells.name].cell_format.missing_codes
        cells = fill_blanks(cells, codes, self._options.blank_target)
        column = self._settled(cells, raw)
        if column.type == "categorical":
            return read_labels(cells, codes, column.levels)
        read = read_quantities(cells, replace(column.cell_format, has_suffixes=True), is_date=False)
        check_readable(cells, read)
        return typed_cells(cells, read.values, is_date=False).dropna()

    def unmatched_codes(self, raw: pd.DataFrame, places: dict[str, int]) -> list[str]:
        """Warn of the --missing codes that neither this chunk nor an earlier one has."""
        warnings = []
        for name, codes in self._unmatched.items():
            if codes and name in places:
                column, cells = self._columns[name], raw[places[name]].rename(name)
                cell_format = column.cell_format if column.type == "numeric" else None
                is_date = column.type == "numeric" and column.is_date
                codes[:] = absent_codes(cells, codes, cell_format, is_date=is_date)
                warnings += absent_code_warnings(name, codes)
        return warnings

    def _read_quantities(
        self, column: NumericColumn, cells: pd.Series, reading: Reading
    ) -> pd.Series:
        """Add the column to `reading`, and return it as floats or dates."""
        read = column.parse(cells)
        for setting, message in read.conflicts.items():
            # A cell that contradicts an option which the user gave is only unreadable.
            if getattr(self._options, setting, None) is None:
                raise InputError(message)
        reading.values[column.name] = read.values
        if read.is_unreadable.any():
            reading.unreadable[column.name] = read.is_unreadable
        return typed_cells(cells, read.values, is_date=column.is_date)

    def _settled(self, cells: pd.Series, raw: pd.DataFrame) -> Column:
        """Return the column. A format that training left open is set from the first evidence."""
        column, shown = self._columns[cells.name], None
        if column.type == "categorical":
            return column
        if column.is_date:
            if column.cell_format.day_first is None:
                shown = ReadOptions(day_first=shown_day_first(cells))
        elif column.cell_format.decimal is None:
            shown = ReadOptions(decimal=self._shown_decimal(column, cells, raw))
        if shown:
            self._columns[column.name] = with_options(column, shown)
        return self._columns[column.name]

    def _shown_decimal(
        self, column: NumericColumn, cells: pd.Series, raw: pd.DataFrame
    ) -> DecimalMark | None:
        """Settle a cell such as 1.234 by the rest of the file, unless the format `is_recorded`."""
        if (ambiguous := find_ambiguous_number(cells)) is None:
            self._marks.survey([Candidate.of(cells.iloc[:_N_SURVEYED_ROWS], ())])
            return None
        top = raw.iloc[:_N_SURVEYED_ROWS]
        self._marks.survey(Candidate.of(other, ()) for _, other in top.items() if is_text(other))
        decimal = self._marks.of(cells)
        if not column.cell_format.is_recorded:
            return decimal
        if decimal == ",":  # alone, or in Python, this cell would have a decimal point
            raise InputError(ambiguous_number_message(cells, ambiguous))
        return None


def _misspellings(column: CategoricalColumn, levels: pd.Series) -> list[str]:
    """Name the first unseen level that is nearly a known one, such as "Boston." for "Boston"."""
    known = {loose_key(level): level for level in column.levels}
    for text in levels.cat.categories.tolist():
        if text not in column.matcher.exact and (level := known.get(loose_key(text))):
            cell = describe_cell(levels, int((levels == text).argmax()))
            return [f"{cell}, which counts as an unseen level; write {level!r} if that is meant"]
    return []
