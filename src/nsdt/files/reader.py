"""Reading a whole training file into typed features, a target and the other named columns."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import pyarrow as pa
from pandas.api.types import is_string_dtype

from nsdt.errors import InputError, count_of
from nsdt.files.fingerprint import fingerprint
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
from nsdt.files.options import (
    ReadOptions,
    Roles,
    absent_code_warnings,
    absent_codes,
)
from nsdt.files.targets import (
    check_blanks,
    check_none_is_no_class,
    check_readable,
    fill_blanks,
    holds_amounts,
    read_labels,
    require_rows,
)
from nsdt.table.cells import (
    CellFormat,
    DecimalMark,
    SourceFormats,
    describe_cell,
    from_arrow,
    is_text,
)
from nsdt.table.column_types import Candidate, typed_cells
from nsdt.table.objectives import Task

_ROLES = {"exposure": "exposure", "sample_weight": "row weight", "group": "group", "time": "time"}
_FEATURES = ("number", "date", "category")
_AMOUNTS = ("target", "exposure", "row weight")


@dataclass(frozen=True, eq=False)
class TrainingTable:
    X: pd.DataFrame  # float64, datetime and category columns
    y: pd.Series  # labels as integers or text, or amounts as floats
    taken: list[FileColumn]  # one for each column of the file
    notices: list[str]
    fingerprint: str
    lines: pd.Index  # each row's line or row in the file
    named: dict[str, pd.Series]  # the columns with a role, such as the exposure, indexed by `lines`
    groups: pd.Series | None  # categories, null where the cell is blank
    time: pd.Series | None  # dates or floats
    ids: dict[str, pd.Series]  # the columns that were left out but have repeated values

    @property
    def cell_formats(self) -> dict[str, CellFormat]:
        """How the columns that are not left out are written, by name."""
        return {c.name: c.cell_format for c in self.taken if c.kind != "left out"}

    @property
    def amounts_decimal(self) -> DecimalMark | None:
        """The decimal mark of the target's amounts, the exposure and the row weights."""
        marks = (c.cell_format.decimal for c in self.taken if c.kind in _AMOUNTS)
        return next(filter(None, marks), None)


def read_training(
    path: str | Path,
    target: str,
    options: ReadOptions | None = None,
    *,
    task: Task | Literal["infer"] = "binary",
    **given_roles: str | None,
) -> TrainingTable:
    """Read a table with a target. Rows without one are left out.

    The target is read as amounts for regression, and otherwise as labels, whatever their number.
    `given_roles` may name the `exposure`, `sample_weight`, `group` and `time` columns.
    """
    path, options = Path(path), options or ReadOptions()
    named = {_ROLES[argument]: name for argument, name in given_roles.items()}
    with open_source(path, [target], options) as source:
        roles = Roles.find(source.names, path.name, {"target": target, **named}, options)
        raw = _whole_columns(source.batches, source.names)
    coded = {index: raw[index] for index in sorted(roles.codes)}  # with the unlabelled rows

    codes = roles.codes[roles.target]
    given = raw[roles.target]
    is_declared = _is_declared_levels(given, roles.target, roles)
    given = raw[roles.target] = fill_blanks(given, codes, options.blank_target)
    has_amounts = task == "regression"
    if task == "infer" and not is_declared:
        has_amounts = roles.target in roles.numeric or holds_amounts(_trimmed(given), codes)
    if has_amounts:
        y = Candidate.of(_trimmed(given), codes).present
    else:
        y = read_labels(given, codes, has_many=task == "multiclass")
        if task == "infer" and options.blank_target is None:
            check_none_is_no_class(given, y, codes)
    require_rows(y, path)
    if len(y) < len(given):
        raw = {index: raw.pop(index).loc[y.index] for index in list(raw)}

    levels = {"group"} if has_amounts else {"group", "target"}
    columns, ids = _read_columns(raw, roles, levels, DecimalMarks(source.separator), options)
    values = {column.name: column.values for column in columns if column.values is not None}
    if has_amounts:
        y = require_rows(values[given.name].dropna(), path)
    if len(y) < len(values[given.name]):  # a code that matches only by value, as -9 does -9.0
        values, ids = ({name: c.loc[y.index] for name, c in d.items()} for d in (values, ids))
    if options.blank_target is None:
        check_blanks(given, y, codes)

    notices = source.take_notices()
    if len(unlabelled := given.index.difference(y.index)):
        notices.append(
            f"left out {count_of(len(unlabelled), 'row')} with no {y.name!r} "
            f"(the first on {given.index.name} {unlabelled[0]})"
        )
    for index, column in enumerate(columns):
        notices += column.notices
        if index in coded and column.values is not None:
            kind, codes = column.values.dtype.kind, roles.codes[index]
            cell_format = column.cell_format if kind in "fM" else None
            absent = absent_codes(coded[index], codes, cell_format, is_date=kind == "M")
            notices += absent_code_warnings(column.name, absent)

    X = _features(columns, values, roles, path)
    by_role = {column.kind: values[column.name] for column in columns if column.kind in named}
    return TrainingTable(
        X=X,
        y=y.reset_index(drop=True),
        taken=columns,
        notices=notices,
        fingerprint=fingerprint(X, y),
        lines=y.index,
        named={cells.name: cells for cells in by_role.values()},
        groups=by_role.get("group"),
        time=by_role.get("time"),
        ids=ids,
    )


def _read_columns(
    raw: dict[int, pd.Series],
    roles: Roles,
    levels: set[str],
    marks: DecimalMarks,
    options: ReadOptions,
) -> tuple[list[FileColumn], dict[str, pd.Series]]:
    """Return the columns, and the cells of those that are left out but have repeated values.

    `levels` are the roles that are not numbers or dates. There are two passes, since a column can
    settle the decimal mark of an earlier one. `raw` is emptied, to free the text as it is read.
    """
    declared = {index for index, cells in raw.items() if _is_declared_levels(cells, index, roles)}
    are_cells = bool({"row weight", "exposure"} & set(roles.special.values()))
    taken, candidates, ids = {}, {}, {}
    for index in list(raw):
        cells, codes = raw.pop(index), roles.codes[index]
        role: Any = roles.special.get(index)
        if role in levels:
            taken[index] = replace(as_levels(_trimmed(cells), codes), kind=role, detail="")
        elif not role and index in roles.dropped:
            taken[index] = FileColumn(cells.name, "left out", "by --drop")
        elif not role and pa.types.is_nested(_arrow_type(cells)):
            taken[index] = FileColumn(cells.name, "left out", "lists or records")
        elif not role and index in roles.categorical:
            taken[index] = as_levels(_trimmed(cells), codes)
        else:
            candidates[index] = Candidate.of(_trimmed(cells), codes)
            marks.survey([] if index in declared else [candidates[index]])
        if index in taken and (is_string_dtype(cells.dtype) or cells.dtype.kind in "iu"):
            # Whatever it is taken as, it shows the file's decimal mark, and whose rows these are.
            candidate = Candidate.of(_trimmed(cells), codes)
            marks.survey([candidate])
            if taken[index].kind == "left out" and as_personal(candidate):
                ids[cells.name] = candidate.cells.where(candidate.is_present)
        pa.default_memory_pool().release_unused()
    for index in list(candidates):
        candidate = candidates.pop(index)
        if role := roles.special.get(index):
            taken[index] = _of_quantities(candidate, role, marks, options)
        elif index in declared:
            taken[index] = as_personal(candidate) or as_levels(candidate.cells, candidate.codes)
        elif index in roles.numeric:
            taken[index] = as_numbers(candidate, marks, options)
        else:
            taken[index] = decide(candidate, marks, options, are_cells=are_cells)
        if taken[index].kind == "left out" and not candidate.present.is_unique:
            ids[candidate.cells.name] = candidate.cells.where(candidate.is_present)
        pa.default_memory_pool().release_unused()
    return [taken[index] for index in sorted(taken)], ids


def _whole_columns(batches: Iterable[pd.DataFrame], names: list[str]) -> dict[int, pd.Series]:
    """Return the cells column by column, so that each one's text can be freed once it is read."""
    read = []
    for batch in batches:
        read.append(batch)
        pa.default_memory_pool().release_unused()  # Arrow keeps what it frees, doubling the peak
    return {index: cells.rename(names[index]) for index, cells in pd.concat(read).items()}


def _arrow_type(cells: pd.Series) -> pa.DataType:
    return getattr(cells.dtype, "pyarrow_dtype", pa.null())


def _is_declared_levels(cells: pd.Series, index: int, roles: Roles) -> bool:
    is_dictionary = pa.types.is_dictionary(_arrow_type(cells))
    return index in roles.categorical or (is_dictionary and index not in roles.numeric)


def _of_quantities(
    candidate: Candidate, role: Any, marks: DecimalMarks, options: ReadOptions
) -> FileColumn:
    """Read the target's amounts, the exposure, the row weights or the time. Blanks become null."""
    cells, is_date = candidate.cells, role == "time" and candidate.kind == "date"
    cell_format, read = read_as(candidate, "date" if is_date else "number", marks, options)
    values = typed_cells(cells, read.values, is_date=is_date)
    if role != "time":
        way_out = "; if it holds classes, give --task multiclass" if role == "target" else ""
        check_readable(cells, read, way_out)
    elif values.hasnans:
        raise InputError(
            f"{describe_cell(cells[values.isna()])}, and --time needs a date or a number in every "
            f"row; correct or remove such rows ({values.isna().sum():,} of {len(values):,})"
        )
    return FileColumn(cells.name, role, "", values, cell_format)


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


def _features(
    columns: list[FileColumn], values: dict[str, pd.Series], roles: Roles, path: Path
) -> pd.DataFrame:
    features = {c.name: values[c.name].array for c in columns if c.kind in _FEATURES}
    if not features:
        reasons = [f"{c.name!r}: {c.detail}" for c in columns if c.kind == "left out"]
        raise InputError(
            f"{path.name} has no column to learn from ({'; '.join(reasons[:3]) or 'only a target'})"
            "; --categorical or --numeric keeps a column that was left out"
        )
    # The fit needs to know where emails may be levels, and which numbers had a % sign.
    kept = [c for i, c in enumerate(columns) if i in roles.categorical or c.cell_format.unit == "%"]
    formats = SourceFormats({column.name: column.cell_format for column in kept})
    return formats.attach(pd.DataFrame(features, copy=False))
