"""Reading a user's training file whole, and deciding from its cells what each column is."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from nsdt.errors import InputError
from nsdt.io.conventions import DecimalMarks
from nsdt.io.fingerprint import Fingerprint
from nsdt.io.formats import open_source
from nsdt.io.kinds import Candidate, FileColumn, as_levels, as_numbers, decide
from nsdt.io.labels import read_labels
from nsdt.io.missing import unmatched_code_warnings
from nsdt.io.names import Names
from nsdt.io.options import ReadOptions
from nsdt.tabular.cell_format import CellFormat
from nsdt.tabular.cells import cell_text, from_arrow, is_text
from nsdt.tabular.levels import matched_codes
from nsdt.wording import count_of

__all__ = ["ReadOptions", "TrainingTable", "read_training"]


@dataclass(frozen=True, eq=False)
class TrainingTable:
    X: pd.DataFrame  # float64, datetime and category columns
    y: pd.Series
    taken: list[FileColumn]  # one for each column of the file
    notices: list[str]
    fingerprint: str

    @property
    def cell_formats(self) -> dict[str, CellFormat]:
        """How the features and the target are written, by name."""
        return {c.name: c.cell_format for c in self.taken if c.kind != "left out"}


def read_training(
    path: str | Path, target: str, options: ReadOptions | None = None
) -> TrainingTable:
    """Read a labelled table. Rows without a label are left out."""
    path, options = Path(path), options or ReadOptions()
    with open_source(path, [target], options) as source:
        names = Names(source.names, path.name)
        target_index = names.find(target, "the target")
        dropped = {names.find(name, "given to --drop") for name in options.drop}
        categorical = {names.find(name, "given to --categorical") for name in options.categorical}
        numeric = {names.find(name, "given to --numeric") for name in options.numeric}
        if both := categorical & numeric:
            name = source.names[min(both)]
            raise InputError(f"{name!r} is given to --categorical and to --numeric; choose one")
        codes: dict[int, list[str]] = defaultdict(list)
        for name, given in options.missing.items():
            codes[names.find(name, "given to --missing")] += [cell_text(c).strip() for c in given]
        for index, name in enumerate(source.names):
            if index not in dropped:
                names.find(name, "a column")  # refuses a name that two columns have
        raw = pd.concat(source.batches)
    notices = source.take_notices()

    labels = raw[target_index].rename(source.names[target_index])
    y = read_labels(labels, codes[target_index])
    if y.empty:
        raise InputError(f"the target {y.name!r} is empty in every row of {path.name}")
    if len(y) < len(raw):
        unlabelled = raw.index.difference(y.index)
        notices.append(
            f"left out {count_of(len(unlabelled), 'row')} with no {y.name!r} "
            f"(the first on {raw.index.name} {unlabelled[0]})"
        )
        raw = raw.loc[y.index]

    taken: dict[int, FileColumn] = {}
    candidates: dict[int, Candidate] = {}
    for index, name in enumerate(source.names):
        cells, arrow_type = raw[index], getattr(raw[index].dtype, "pyarrow_dtype", pa.null())
        if index == target_index:
            taken[index] = _target_column(labels, codes[index])
        elif index in dropped:
            taken[index] = FileColumn(name, "left out", "by --drop")
        elif pa.types.is_nested(arrow_type):
            taken[index] = FileColumn(name, "left out", "lists or records")
        elif index in categorical or (pa.types.is_dictionary(arrow_type) and index not in numeric):
            taken[index] = as_levels(_trimmed(cells, name), codes[index])
        else:
            candidates[index] = Candidate.of(_trimmed(cells, name), codes[index])
    taken |= _decide_all(candidates, numeric, DecimalMarks(source.separator), options)

    columns = [taken[index] for index in sorted(taken)]
    for index, column in enumerate(columns):
        notices += [*column.notices, *_unmatched(column, codes[index])]
    notices += _mixed_decimal_marks(columns)
    X, y = _features(columns, path), y.reset_index(drop=True)
    return TrainingTable(X, y, columns, notices, Fingerprint().add(X, y))


def _decide_all(
    candidates: dict[int, Candidate],
    numeric: Collection[int],
    marks: DecimalMarks,
    options: ReadOptions,
) -> dict[int, FileColumn]:
    # Only columns that are plainly numbers have a say: the level "1,2" is no decimal.
    numbers = [c.present for c in candidates.values() if c.kind == "number" and c.is_uniform]
    marks.survey(cells for cells in numbers if not marks.may_be_levels(cells))
    return {
        index: (as_numbers if index in numeric else decide)(candidate, marks, options)
        for index, candidate in candidates.items()
    }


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
    return pd.DataFrame(features)
