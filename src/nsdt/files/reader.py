"""Reading a whole training file into typed features, a target and the other named columns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import pyarrow as pa
from pandas.api.types import is_string_dtype

from nsdt.errors import InputError, count_of
from nsdt.files.fingerprint import Fingerprint
from nsdt.files.formats import open_source
from nsdt.files.kinds import (
    DecimalMarks,
    FileColumn,
    as_levels,
    as_numbers,
    as_personal,
    decide,
    read_as,
)
from nsdt.files.options import ReadOptions, Roles, unmatched_code_warnings
from nsdt.files.targets import (
    BlankTargets,
    check_none_is_no_class,
    holds_amounts,
    present_amounts,
    read_labels,
)
from nsdt.table.cells import (
    CellFormat,
    DecimalMark,
    SourceFormats,
    describe_cell,
    from_arrow,
    is_text,
)
from nsdt.table.column_types import Candidate, to_categories, typed_cells
from nsdt.table.levels import matched_codes
from nsdt.table.objectives import Task

__all__ = ["ReadOptions", "TrainingTable", "read_training"]

_AMOUNTS = ("target", "exposure", "row weight")


@dataclass(frozen=True, eq=False)
class TrainingTable:
    X: pd.DataFrame  # float64, datetime and category columns
    y: pd.Series  # labels as integers or text, or amounts as floats
    taken: list[FileColumn]  # one for each column of the file
    notices: list[str]
    fingerprint: str
    lines: pd.Index  # each row's line or row in the file
    exposure: pd.Series | None = None  # this and the following have `lines` as their index
    sample_weight: pd.Series | None = None
    groups: pd.Series | None = None  # categories, null where the cell is blank
    time: pd.Series | None = None  # dates or floats
    ids: dict[str, pd.Series] = field(default_factory=dict)  # left out, but with repeated values

    @property
    def cell_formats(self) -> dict[str, CellFormat]:
        """How the columns that are not left out are written, by name."""
        return {c.name: c.cell_format for c in self.taken if c.kind != "left out"}

    @property
    def amounts_decimal(self) -> DecimalMark | None:
        """The decimal mark of the target's amounts, the exposure and the row weights."""
        marks = (c.cell_format.decimal for c in self.taken if c.kind in _AMOUNTS)
        return next(filter(None, marks), None)

    @property
    def id_names(self) -> list[str]:
        """The columns that were left out because they name their rows."""
        return [c.name for c in self.taken if c.is_id]


def read_training(
    path: str | Path,
    target: str,
    options: ReadOptions | None = None,
    *,
    task: Task | Literal["infer"] = "binary",
    exposure: str | None = None,
    sample_weight: str | None = None,
    group: str | None = None,
    time: str | None = None,
) -> TrainingTable:
    """Read a table with a target. Rows without one are left out.

    The target is read as amounts for regression, and otherwise as labels, whatever their number.
    The columns named by `exposure`, `sample_weight`, `group` and `time` are not features.
    """
    path, options = Path(path), options or ReadOptions()
    named = {"exposure": exposure, "row weight": sample_weight, "group": group, "time": time}
    with open_source(path, [target], options) as source:
        roles = Roles.find(source.names, path.name, {"target": target, **named}, options)
        raw = _whole_columns(source.batches, source.names)
    notices, codes = source.take_notices(), roles.codes[roles.target]

    blanks = BlankTargets(options.blank_target, codes)
    has_amounts = task == "regression"
    may_have_amounts = task == "infer" and not _is_declared_levels(raw, roles.target, roles)
    given = raw[roles.target] = blanks.fill(raw[roles.target])
    if may_have_amounts:
        has_amounts = roles.target in roles.numeric or holds_amounts(_trimmed(given), codes)
    if has_amounts:
        y = Candidate.of(_trimmed(given), codes).present
    else:
        y = read_labels(given, codes, has_many=task == "multiclass")
        if task == "infer" and options.blank_target is None:
            check_none_is_no_class(given, y, codes)
    _require_rows(y, path)

    matched = {index: matched_codes(raw[index], roles.codes[index]) for index in raw}
    if len(y) < len(given):
        raw = {index: raw.pop(index).loc[y.index] for index in list(raw)}
    read = _Columns(raw, roles, DecimalMarks(source.separator), options, has_amounts)
    columns = [read.taken[index] for index in sorted(read.taken)]
    X = _features(columns, roles, path)
    if has_amounts and (y := read.by_role["target"]).hasnans:  # such as the code -9, as -9.0
        X, y = X[y.notna().to_numpy()].reset_index(drop=True), y.dropna()
        _require_rows(y, path)
    blanks.add(y)
    blanks.check(given.name)

    notices += _unlabelled_notices(given, y)
    for index, column in enumerate(columns):
        notices += [*column.notices, *_unmatched(column, roles.codes[index], matched[index])]
    lines, y = y.index, y.reset_index(drop=True)
    by_role = {role: cells.loc[lines] for role, cells in read.by_role.items()}
    exposures, weights, groups, times = map(by_role.get, named)
    ids = {name: cells.loc[lines] for name, cells in read.ids.items()}
    fingerprint = Fingerprint().add(X, y)
    return TrainingTable(
        X, y, columns, notices, fingerprint, lines, exposures, weights, groups, times, ids
    )


class _Columns:
    """Every column of a file, read in two passes, since one can settle another's decimal mark."""

    def __init__(
        self,
        raw: dict[int, pd.Series],
        roles: Roles,
        marks: DecimalMarks,
        options: ReadOptions,
        has_amounts: bool,
    ) -> None:
        self.taken: dict[int, FileColumn] = {}
        self.by_role: dict[str, pd.Series] = {}
        self.ids: dict[str, pd.Series] = {}
        self._roles, self._marks, self._options = roles, marks, options
        self._declared = {index for index in raw if _is_declared_levels(raw, index, roles)}
        if not has_amounts:
            labels = raw.pop(roles.target)
            self.taken[roles.target] = _of_levels(labels, "target", roles.codes[roles.target])
        candidates = {}
        for index in list(raw):
            if candidate := self._survey(index, raw.pop(index)):
                candidates[index] = candidate
            pa.default_memory_pool().release_unused()
        for index in list(candidates):
            self._decide(index, candidates.pop(index))
            pa.default_memory_pool().release_unused()

    def _survey(self, index: int, cells: pd.Series) -> Candidate | None:
        """Take a column whose kind the options settle, and return any other as a candidate."""
        role, codes = self._roles.special.get(index), self._roles.codes[index]
        if role == "group":
            self.taken[index] = _of_levels(cells, role, codes)
            self.by_role[role] = to_categories(_trimmed(cells), codes)
        elif not role and index in self._roles.dropped:
            self.taken[index] = FileColumn(cells.name, "left out", "by --drop")
            if is_string_dtype(cells.dtype):  # it still shows how the file writes numbers
                self._marks.survey([Candidate.of(_trimmed(cells), codes)])
        elif not role and pa.types.is_nested(_arrow_type(cells)):
            self.taken[index] = FileColumn(cells.name, "left out", "lists or records")
        elif not role and index in self._roles.categorical:
            self.taken[index] = as_levels(_trimmed(cells), codes)
        else:
            candidate = Candidate.of(_trimmed(cells), codes)
            self._marks.survey([] if index in self._declared else [candidate])
            return candidate
        return None

    def _decide(self, index: int, candidate: Candidate) -> None:
        cells, marks, options = candidate.cells, self._marks, self._options
        if role := self._roles.special.get(index):
            column, self.by_role[role] = _of_quantities(candidate, role, marks, options)
        elif index in self._declared:
            column = as_personal(candidate) or as_levels(cells, candidate.codes)
        elif index in self._roles.numeric:
            column = as_numbers(candidate, marks, options)
        else:
            column = decide(candidate, marks, options)
        self.taken[index] = column
        if column.kind == "left out" and not candidate.present.is_unique:
            self.ids[cells.name] = cells.where(candidate.is_present)


def _whole_columns(batches: Iterable[pd.DataFrame], names: list[str]) -> dict[int, pd.Series]:
    """Return the cells column by column, so that each one's text can be freed once it is read."""
    read = []
    for batch in batches:
        read.append(batch)
        pa.default_memory_pool().release_unused()  # Arrow keeps what it frees, doubling the peak
    return {index: cells.rename(names[index]) for index, cells in pd.concat(read).items()}


def _arrow_type(cells: pd.Series) -> pa.DataType:
    return getattr(cells.dtype, "pyarrow_dtype", pa.null())


def _is_declared_levels(raw: dict[int, pd.Series], index: int, roles: Roles) -> bool:
    is_dictionary = pa.types.is_dictionary(_arrow_type(raw[index]))
    return index in roles.categorical or (is_dictionary and index not in roles.numeric)


def _require_rows(y: pd.Series, path: Path) -> None:
    if y.empty:
        raise InputError(f"the target {y.name!r} is empty in every row of {path.name}")


def _of_quantities(
    candidate: Candidate, role: Any, marks: DecimalMarks, options: ReadOptions
) -> tuple[FileColumn, pd.Series]:
    """Read the target's amounts, the exposure, the row weights or the time. Blanks become null."""
    cells, is_date = candidate.cells, role == "time" and candidate.kind == "date"
    cell_format, read = read_as(candidate, "date" if is_date else "number", marks, options)
    column = FileColumn(cells.name, role, cell_format=cell_format, matched_codes=read.matched_codes)
    if role != "time":
        way_out = "; if it holds classes, give --task multiclass" if role == "target" else ""
        return column, present_amounts(cells, read, way_out).reindex(cells.index)
    time = typed_cells(cells, read.values, is_date=is_date)
    if time.hasnans:
        raise InputError(
            f"{describe_cell(cells[time.isna()])}, and --time needs a date or a number in every "
            f"row; correct or remove such rows ({time.isna().sum():,} of {len(time):,})"
        )
    return column, time


def _unlabelled_notices(given: pd.Series, y: pd.Series) -> list[str]:
    if len(y) == len(given):
        return []
    lines = given.index.difference(y.index)
    return [
        f"left out {count_of(len(lines), 'row')} with no {y.name!r} "
        f"(the first on {given.index.name} {lines[0]})"
    ]


def _trimmed(raw: pd.Series) -> pd.Series:
    """Return the cells with pandas types, and text without its padding."""
    cells = from_arrow(raw)
    if cells.dtype == object or cells.dtype == "category":  # a workbook's cells may be of any type
        values = [cell.strip() if isinstance(cell, str) else cell for cell in cells.tolist()]
        cells = pd.Series(values, cells.index, object, cells.name)
        contents = pd.api.types.infer_dtype(cells)
        if contents in ("integer", "floating", "mixed-integer-float"):
            return pd.Series(pd.array(values), cells.index, name=cells.name)
        return cells.astype("str") if contents == "string" else cells
    return cells.str.strip() if is_text(cells) else cells


def _of_levels(cells: pd.Series, role: Any, codes: list[str]) -> FileColumn:
    matched = matched_codes(cells, codes)
    return FileColumn(cells.name, role, cell_format=CellFormat(tuple(codes)), matched_codes=matched)


def _unmatched(column: FileColumn, codes: Iterable[str], matched: set[str]) -> list[str]:
    if column.kind == "left out":
        return []
    cell_format = column.cell_format if column.kind in ("number", "date") else None
    return unmatched_code_warnings(
        column.name,
        codes,
        {*matched, *column.matched_codes},
        cell_format,
        is_date=column.kind == "date",
    )


def _features(columns: list[FileColumn], roles: Roles, path: Path) -> pd.DataFrame:
    features = {column.name: column.values.array for column in columns if column.values is not None}
    if not features:
        reasons = [f"{c.name!r}: {c.detail}" for c in columns if c.kind == "left out"]
        raise InputError(
            f"{path.name} has no column to learn from ({'; '.join(reasons[:3]) or 'only a target'})"
            "; --categorical or --numeric keeps a column that was left out"
        )
    # A model keeps emails, and takes a large number as a percentage, only in these columns.
    kept = [c for i, c in enumerate(columns) if i in roles.categorical or c.cell_format.unit == "%"]
    formats = SourceFormats({column.name: column.cell_format for column in kept})
    return formats.attach(pd.DataFrame(features, copy=False))
