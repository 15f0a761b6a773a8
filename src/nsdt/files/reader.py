"""Reading a user's training file whole, and deciding from its cells what each column is."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import pyarrow as pa

from nsdt.errors import InputError, count_of
from nsdt.files.fingerprint import Fingerprint
from nsdt.files.formats import open_source
from nsdt.files.kinds import (
    Candidate,
    DecimalMarks,
    FileColumn,
    as_levels,
    as_numbers,
    decide,
    read_as,
)
from nsdt.files.missing import unmatched_code_warnings
from nsdt.files.names import Roles
from nsdt.files.options import ReadOptions
from nsdt.files.targets import holds_amounts, present_amounts, read_labels
from nsdt.table.cells import CellFormat, DecimalMark, cell_text, from_arrow, is_text
from nsdt.table.levels import level_key, matched_codes
from nsdt.table.objectives import Task

__all__ = ["ReadOptions", "TrainingTable", "read_training"]


@dataclass(frozen=True, eq=False)
class TrainingTable:
    X: pd.DataFrame  # float64, datetime and category columns
    y: pd.Series  # labels as integers or text, or amounts as floats
    taken: list[FileColumn]  # one for each column of the file
    notices: list[str]
    fingerprint: str
    lines: pd.Index  # each row's line or row in the file
    exposure: pd.Series | None = None  # these two have `lines` as their index
    sample_weight: pd.Series | None = None

    @property
    def cell_formats(self) -> dict[str, CellFormat]:
        """How the columns that are not left out are written, by name."""
        return {c.name: c.cell_format for c in self.taken if c.kind != "left out"}

    @property
    def amounts_decimal(self) -> DecimalMark | None:
        """The decimal mark of the target's amounts, the exposure and the row weights."""
        marks = (c.cell_format.decimal for c in self.taken if c.values is None)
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
) -> TrainingTable:
    """Read a table with a target. Rows without one are left out.

    The target is read as amounts for regression, and otherwise as labels, whatever their number.
    """
    path, options = Path(path), options or ReadOptions()
    with open_source(path, [target], options) as source:
        roles = Roles.find(source.names, path.name, target, exposure, sample_weight, options)
        raw = _whole_columns(source.batches)
    notices, names = source.take_notices(), source.names

    given, codes = raw[roles.target].rename(names[roles.target]), roles.codes[roles.target]
    has_amounts = task == "regression" or (task == "infer" and _holds_amounts(given, roles))
    if has_amounts:
        y = Candidate.of(_trimmed(given, given.name), codes).present
    else:
        y = read_labels(given, codes, has_many=task == "multiclass")
    _require_rows(y, path)

    taken: dict[int, FileColumn] = {}
    candidates: dict[int, Candidate] = {}
    for index, name in enumerate(names):
        cells = raw.pop(index) if len(y) == len(given) else raw.pop(index).loc[y.index]
        if index == roles.target and not has_amounts:
            taken[index] = _target_column(given, codes)
        elif index in roles.dropped and index not in roles.numbers:
            taken[index] = FileColumn(name, "left out", "by --drop")
        elif pa.types.is_nested(_arrow_type(cells)) and index not in roles.numbers:
            taken[index] = FileColumn(name, "left out", "lists or records")
        elif index not in roles.numbers and _is_declared_levels(cells, index, roles):
            taken[index] = as_levels(_trimmed(cells, name), roles.codes[index])
        else:
            candidates[index] = Candidate.of(_trimmed(cells, name), roles.codes[index])
        pa.default_memory_pool().release_unused()

    marks, numbers = _surveyed(candidates.values(), source.separator), {}
    for index in list(candidates):
        if role := roles.numbers.get(index):
            taken[index], numbers[role] = _numbers(candidates.pop(index), role, marks, options)
        else:
            read = as_numbers if index in roles.numeric else decide
            taken[index] = read(candidates.pop(index), marks, options)
        pa.default_memory_pool().release_unused()

    columns = [taken[index] for index in sorted(taken)]
    X = _features(columns, path)
    if has_amounts and (y := numbers["target"]).hasnans:  # such as the code -9, written as -9.0
        X, y = X[y.notna().to_numpy()].reset_index(drop=True), y.dropna()
        _require_rows(y, path)
    notices += _unlabelled_notices(given, y)
    for index, column in enumerate(columns):
        notices += [*column.notices, *_unmatched(column, roles.codes[index])]
    notices += _mixed_decimal_marks(columns)
    sizes = [numbers[r].loc[y.index] if r in numbers else None for r in ("exposure", "row weight")]
    lines, y = y.index, y.reset_index(drop=True)
    return TrainingTable(X, y, columns, notices, Fingerprint().add(X, y), lines, *sizes)


def _whole_columns(batches: Iterable[pd.DataFrame]) -> dict[int, pd.Series]:
    """Return the cells column by column, so that each one's text can be freed once it is read."""
    read = []
    for batch in batches:
        read.append(batch)
        pa.default_memory_pool().release_unused()  # Arrow keeps what it frees, doubling the peak
    return dict(pd.concat(read).items())


def _arrow_type(cells: pd.Series) -> pa.DataType:
    return getattr(cells.dtype, "pyarrow_dtype", pa.null())


def _is_declared_levels(cells: pd.Series, index: int, roles: Roles) -> bool:
    is_dictionary = pa.types.is_dictionary(_arrow_type(cells))
    return index in roles.categorical or (is_dictionary and index not in roles.numeric)


def _holds_amounts(cells: pd.Series, roles: Roles) -> bool:
    if roles.target in roles.numeric or _is_declared_levels(cells, roles.target, roles):
        return roles.target in roles.numeric
    return holds_amounts(_trimmed(cells, cells.name), roles.codes[roles.target])


def _require_rows(y: pd.Series, path: Path) -> None:
    if y.empty:
        raise InputError(f"the target {y.name!r} is empty in every row of {path.name}")


def _surveyed(candidates: Iterable[Candidate], separator: str | None) -> DecimalMarks:
    # Only columns that are plainly numbers have a say: the level "1,2" is no decimal.
    marks = DecimalMarks(separator)
    numbers = (c.present for c in candidates if c.kind == "number" and c.is_uniform)
    marks.survey(cells for cells in numbers if not marks.may_be_levels(cells))
    return marks


def _numbers(
    candidate: Candidate, role: Any, marks: DecimalMarks, options: ReadOptions
) -> tuple[FileColumn, pd.Series]:
    """Read the target's amounts, the exposure or the row weights, with NaN where there is none."""
    cells = candidate.cells
    cell_format, read = read_as(candidate, "number", marks, options)
    way_out = "; if it holds classes, give --task multiclass" if role == "target" else ""
    values = present_amounts(cells, read, way_out).reindex(cells.index)
    column = FileColumn(cells.name, role, cell_format=cell_format, matched_codes=read.matched_codes)
    return column, values


def _unlabelled_notices(given: pd.Series, y: pd.Series) -> list[str]:
    if len(y) == len(given):
        return []
    lines = given.index.difference(y.index)
    notice = (
        f"left out {count_of(len(lines), 'row')} with no {y.name!r} "
        f"(the first on {given.index.name} {lines[0]})"
    )
    words = {level_key(cell_text(cell)) for cell in given.loc[lines].dropna().unique()}
    if "none" in words and y.dtype.kind != "f":
        notice += "; if 'none' is a class, give --task multiclass"
    return [notice]


def _trimmed(raw: pd.Series, name: str) -> pd.Series:
    """Return the cells with pandas types, and text without its padding."""
    cells = from_arrow(raw.rename(name))
    if cells.dtype == object or cells.dtype == "category":  # a workbook's cells may be of any type
        values = [cell.strip() if isinstance(cell, str) else cell for cell in cells.tolist()]
        cells = pd.Series(values, cells.index, object, name)
        return cells.astype("str") if pd.api.types.infer_dtype(cells) == "string" else cells
    return cells.str.strip() if is_text(cells) else cells


def _target_column(labels: pd.Series, codes: list[str]) -> FileColumn:
    return FileColumn(
        labels.name,
        "target",
        cell_format=CellFormat(tuple(codes)),
        matched_codes=matched_codes(labels, codes),
    )


def _unmatched(column: FileColumn, codes: Iterable[str]) -> list[str]:
    if column.kind == "left out":
        return []
    cell_format = column.cell_format if column.kind in ("number", "date") else None
    return unmatched_code_warnings(
        column.name, codes, column.matched_codes, cell_format, is_date=column.kind == "date"
    )


def _mixed_decimal_marks(columns: list[FileColumn]) -> list[str]:
    name_with = {column.cell_format.decimal: column.name for column in reversed(columns)}
    if "." not in name_with or "," not in name_with:
        return []
    return [
        f"column {name_with['.']!r} is read with a decimal point and {name_with[',']!r} with a "
        "decimal comma; if that is wrong, give --decimal or --categorical"
    ]


def _features(columns: list[FileColumn], path: Path) -> pd.DataFrame:
    features = {column.name: column.values.array for column in columns if column.values is not None}
    if not features:
        reasons = [f"{c.name!r}: {c.detail}" for c in columns if c.kind == "left out"]
        raise InputError(
            f"{path.name} has no column to learn from ({'; '.join(reasons[:3]) or 'only a target'})"
            "; --categorical or --numeric keeps a column that was left out"
        )
    return pd.DataFrame(features, copy=False)
