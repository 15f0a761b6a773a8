"""Reading a file to score, a chunk at a time. The model's columns read the cells."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.files.fingerprint import Fingerprint
from nsdt.files.formats import open_source
from nsdt.files.kinds import DecimalMarks
from nsdt.files.options import Names, ReadOptions, unmatched_code_warnings
from nsdt.files.targets import BlankTargets, present_amounts, read_labels
from nsdt.table.cells import SourceFormats, cell_text, describe_cell, from_arrow, is_text
from nsdt.table.column_types import Candidate, match_levels, typed_cells
from nsdt.table.columns import CategoricalColumn, Column, NumericColumn, Reading
from nsdt.table.levels import loose_key, matched_codes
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
    y: pd.Series | None
    lines: pd.Index  # each row's line or row in the file
    n_unlabelled: int  # rows left out because the named target is missing
    notices: list[str]
    unmatched_codes: list[str]  # warnings about all rows so far
    fingerprint: str | None  # of all rows so far, if a target is named


@dataclass(frozen=True)
class Target:
    name: str
    labels: Sequence[Any] = ()  # a label that matches one of these is spelled as it is
    missing_codes: Collection[str] = ()
    amounts: NumericColumn | None = None  # reads the target, if it has no labels
    not_features: Sequence[str] = ()  # such as the exposure, which the fingerprint leaves out


def read_scoring(
    path: str | Path,
    columns: Sequence[Column],
    options: ReadOptions | None = None,
    *,
    keep: Sequence[str] = (),
    target: Target | None = None,
    optional: Sequence[Column] = (),
) -> Iterator[Chunk]:
    """Read a table with a model's columns, and with the `optional` ones that can be read.

    The keys of `options.missing` must be the model's own names.
    """
    path, options = Path(path), options or ReadOptions()
    wanted = [*(c.name for c in [*columns, *optional]), *keep, *([target.name] if target else [])]
    with open_source(path, wanted, options, only_wanted=True) as source:
        names = Names(source.names, path.name)
        indices = _find_columns(names, columns, optional, path)
        kept_indices = {name: names.find(name, "to be kept") for name in keep}
        target_index = names.find(target.name, "the target") if target else None
        reader = _CellReader([*columns, *optional], options, DecimalMarks(source.separator))
        needed, fingerprint, n_rows = {column.name for column in columns}, Fingerprint(), 0
        if target:
            codes = [*target.missing_codes, *options.missing.get(target.name, ())]
            blanks = BlankTargets(options.blank_target, codes)
        formats = {column.name: column.cell_format for column in [*columns, *optional]}
        percentages = SourceFormats({name: f for name, f in formats.items() if f.unit == "%"})
        for raw in source.batches:
            rows = pd.Series(range(n_rows, n_rows + len(raw)), raw.index)
            n_rows, y = n_rows + len(raw), None
            if target:
                given = blanks.fill(raw[target_index].rename(target.name))
                y = (
                    reader.amounts(given, target, raw)
                    if target.amounts
                    else reader.labels(given, target)
                )
                blanks.add(y)
                unlabelled, raw = raw.drop(y.index), raw.loc[y.index]
                reader.match_codes({name: unlabelled[i] for name, i in indices.items()})
            index = pd.Index(rows[raw.index].to_numpy())
            read = reader.read(raw, indices, needed)
            X = pd.DataFrame({name: c.array for name, c in read.cells.items()}, index=index)
            kept = {name: _of_one_type(raw[i]).array for name, i in kept_indices.items()}
            features = X.drop(columns=list(target.not_features)) if target else X
            yield Chunk(
                X=percentages.attach(X),
                reading=Reading(index, read.values, read.unreadable),
                kept=pd.DataFrame(kept, index=index),
                y=None if y is None else y.set_axis(index),
                lines=raw.index,
                n_unlabelled=len(rows) - len(raw),
                notices=source.take_notices() + read.notices,
                unmatched_codes=reader.unmatched_codes(),
                fingerprint=None if y is None else fingerprint.add(features, y),
            )
        if target and (target.amounts or 0 in target.labels):
            blanks.check(target.name)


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


@dataclass
class _Read:
    cells: dict[str, pd.Series] = field(default_factory=dict)
    values: dict[str, NDArray[Any]] = field(default_factory=dict)
    unreadable: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


class _CellReader:
    """Reads chunks with the model's columns. A cell that contradicts its column is an error."""

    def __init__(self, columns: list[Column], options: ReadOptions, marks: DecimalMarks) -> None:
        self._columns = {column.name: with_options(column, options) for column in columns}
        self._options, self._marks = options, marks
        self._matched: dict[str, set[str]] = defaultdict(set)
        self._warned: set[str] = set()

    def labels(self, cells: pd.Series, target: Target) -> pd.Series:
        given = self._options.missing.get(target.name, ())
        self.match_codes({target.name: cells})
        known = [cell_text(label) for label in target.labels]
        return read_labels(cells, [*target.missing_codes, *given], known)

    def amounts(self, cells: pd.Series, target: Target, raw: pd.DataFrame) -> pd.Series:
        assert target.amounts is not None
        self._columns.setdefault(target.name, with_options(target.amounts, self._options))
        self._settle_format(target.name, cells, raw)
        column = self._columns[target.name]
        parsed = read_quantities(
            cells, replace(column.cell_format, has_suffixes=True), is_date=False
        )
        self._matched[target.name] |= parsed.matched_codes
        return present_amounts(cells, parsed)

    def match_codes(self, raw: dict[str, pd.Series]) -> None:
        """Note which of the --missing codes these cells have."""
        for name, cells in raw.items():
            self._matched[name] |= matched_codes(cells, self._options.missing.get(name, ()))

    def read(self, raw: pd.DataFrame, indices: dict[str, int], needed: Collection[str]) -> _Read:
        read = _Read()
        for name, index in indices.items():
            try:
                cells = from_arrow(raw[index].rename(name))
                self._settle_format(name, cells, raw)
                self._read_column(self._columns[name], cells, read)
            except InputError:
                if name in needed:
                    raise
        return read

    def unmatched_codes(self) -> list[str]:
        warnings = []
        for name, given in self._options.missing.items():
            column = self._columns.get(name)
            if name not in self._matched:  # it is not read
                continue
            if column is None or column.type == "categorical":
                warnings += unmatched_code_warnings(name, given, self._matched[name])
            else:
                warnings += unmatched_code_warnings(
                    name, given, self._matched[name], column.cell_format, is_date=column.is_date
                )
        return warnings

    def _read_column(self, column: Column, cells: pd.Series, read: _Read) -> None:
        name = column.name
        if column.type == "categorical":
            self.match_codes({name: cells})
            read.cells[name] = match_levels(cells, column.matcher)
            read.values[name] = column.read(read.cells[name])
            if name not in self._warned and (found := _misspellings(column, read.cells[name])):
                self._warned.add(name)
                read.notices += found
            return
        parsed = column.parse(cells)
        for setting, message in parsed.conflicts.items():
            # Against a setting that the user gave, a cell is merely unreadable.
            if getattr(self._options, setting, None) is None:
                raise InputError(message)
        self._matched[name] |= parsed.matched_codes
        read.cells[name] = typed_cells(cells, parsed.values, is_date=column.is_date)
        read.values[name] = parsed.values
        if parsed.is_unreadable.any():
            read.unreadable[name] = parsed.is_unreadable

    def _settle_format(self, name: str, cells: pd.Series, raw: pd.DataFrame) -> None:
        """Where training showed no convention, take what the file shows, for later chunks too."""
        column = self._columns[name]
        if column.type == "categorical":
            return
        if column.is_date and column.cell_format.day_first is None:
            self._columns[name] = with_options(
                column, ReadOptions(day_first=shown_day_first(cells))
            )
        if column.is_date or column.cell_format.decimal is not None:
            return
        if (ambiguous := find_ambiguous_number(cells)) is None:
            self._marks.survey([Candidate.of(cells.iloc[:_N_SURVEYED_ROWS], ())])
            return
        top = raw.iloc[:_N_SURVEYED_ROWS]
        self._marks.survey(Candidate.of(other, ()) for _, other in top.items() if is_text(other))
        decimal = self._marks.of(cells)
        if not column.cell_format.is_recorded:
            self._columns[name] = with_options(column, ReadOptions(decimal=decimal))
        elif decimal == ",":  # alone, or in Python, this cell would have a decimal point
            raise InputError(ambiguous_number_message(cells, ambiguous))


def _misspellings(column: CategoricalColumn, levels: pd.Series) -> list[str]:
    """Name the first unseen level that is nearly a known one, such as "Boston." for "Boston"."""
    known = {loose_key(level): level for level in column.levels}
    for text in levels.cat.categories.tolist():
        if text not in column.matcher.exact and (level := known.get(loose_key(text))):
            cell = describe_cell(levels, int((levels == text).argmax()))
            return [f"{cell}, which counts as an unseen level; write {level!r} if that is meant"]
    return []
