"""Reading a user's file for a model, and collecting the warnings that its reader should see."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError, count_of
from nsdt.explain.drift import Drift, drift_table
from nsdt.files.kinds import Candidate, DecimalMarks, decide
from nsdt.files.options import ReadOptions
from nsdt.files.scoring import Chunk, Target, read_scoring
from nsdt.files.targets import checked_amounts, checked_exposure, checked_weights
from nsdt.rules.model import RuleModel
from nsdt.rules.rule import used_columns
from nsdt.table.cells import CellFormat, find_name, from_arrow, is_text, name_key
from nsdt.table.column_types import to_categories
from nsdt.table.columns import Column, NumericColumn
from nsdt.table.rows import Rows


class FileWarnings:
    """Collects, chunk by chunk, what was skipped in a file and how it differs from training."""

    def __init__(self, rules: RuleModel, chunks: Iterable[Chunk] = ()) -> None:
        self._drift = Drift(rules)
        self._notices: list[str] = []
        self._unmatched_codes: list[str] = []
        for chunk in chunks:
            self.add(chunk)

    def add(self, chunk: Chunk) -> None:
        self._drift.add(chunk.X, chunk.unreadable)
        self._notices += chunk.notices
        self._unmatched_codes = chunk.unmatched_codes

    def messages(self, *, with_moves: bool = True) -> list[str]:
        return self._notices + self._unmatched_codes + self._drift.warnings(with_moves=with_moves)


@dataclass(frozen=True, eq=False)
class LabelledFile:
    """The rows of a file that have a label or an amount."""

    chunks: list[Chunk]
    X: pd.DataFrame
    actual: Rows
    target: str
    by: pd.Series | None = None  # a column to group the rows by

    @property
    def fingerprint(self) -> str | None:
        return self.chunks[-1].fingerprint

    def reading_warnings(self, rules: RuleModel) -> list[str]:
        found = FileWarnings(rules, self.chunks).messages()
        if n_unlabelled := sum(chunk.n_unlabelled for chunk in self.chunks):
            found.append(f"left out {count_of(n_unlabelled, 'row')} with no {self.target!r}")
        return found

    def warnings(self, rules: RuleModel) -> list[str]:
        """Return all that a reader of this model's scores on these rows should know."""
        found = self.reading_warnings(rules)
        if self.fingerprint == rules.notes.get("fingerprint"):
            found.append("this is the training file, so new rows are likely to score worse")
        return found


def in_model_names(rules: RuleModel, options: ReadOptions) -> ReadOptions:
    """Return the options with the columns of `missing` spelled as the model spells them."""
    names = [*(column.name for column in rules.columns), rules.target]
    missing: dict[str, tuple[str, ...]] = {}
    for given, codes in options.missing.items():
        name = find_name(given, names, "given to --missing")
        missing[name] = (*missing.get(name, ()), *codes)
    return replace(options, missing=missing)


def read_chunks(
    rules: RuleModel, path: Path, options: ReadOptions, keep: Sequence[str] = ()
) -> Iterator[Chunk]:
    """Yield every row of a file, labelled or not. Only the columns that the rules use are read."""
    columns = list(used_columns(rules).values())
    return read_scoring(path, columns, in_model_names(rules, options), keep=keep)


def read_row(
    rules: RuleModel, path: Path, options: ReadOptions, number: int
) -> tuple[pd.DataFrame, list[str]]:
    """Return the row with this number, counted from 1, and warnings about the file."""
    n_rows, warnings = 0, FileWarnings(rules)
    for chunk in read_chunks(rules, path, options):
        warnings.add(chunk)
        if n_rows < number <= n_rows + len(chunk.X):
            return chunk.X.iloc[[number - n_rows - 1]], warnings.messages()
        n_rows += len(chunk.X)
    raise InputError(f"{path.name} has no row {number}; give --row from 1 to {n_rows}")


def read_labelled(
    rules: RuleModel,
    path: Path,
    options: ReadOptions,
    also: Sequence[Column] = (),
    sample_weight: str | None = None,
    by: str | None = None,
) -> LabelledFile:
    """Read the rows that have a target, with the columns that the rules use and those in `also`.

    The file needs the model's exposure, if it has one, and the column `sample_weight`, if named.
    """
    features = {column.name: column for column in rules.columns}
    if sample_weight in features:
        raise InputError(
            f"{sample_weight!r} is a feature, so it cannot be --sample-weight; copy the column"
        )
    sizes = [name for name in (rules.exposure, sample_weight) if name is not None]
    needed = used_columns(rules) | {column.name: column for column in also}
    needed |= {name: features.get(name) or _number_column(rules, name) for name in sizes}
    # The fingerprint covers every training column, so the unused ones are read if they are there.
    unused = [column for column in rules.columns if column.name not in needed]
    target = Target(
        rules.target,
        rules.labels,
        rules.target_missing_codes,
        amounts=target_column(rules),
        not_features=[name for name in sizes if name not in features],
    )
    options = in_model_names(rules, options)
    keep = [] if by is None else [by]
    chunks = list(
        read_scoring(path, [*needed.values()], options, keep=keep, target=target, optional=unused)
    )
    X = pd.concat([chunk.X for chunk in chunks], join="inner")
    if len(X) == 0:
        raise InputError(f"the target {rules.target!r} is empty in every row of {path.name}")

    lines = chunks[0].lines.append([chunk.lines for chunk in chunks[1:]])
    given = pd.concat([chunk.y for chunk in chunks]).set_axis(lines)
    y: NDArray[Any]
    if rules.labels:
        y = rules.response.encode(given, f"{rules.target!r} in {path.name}")
    else:
        y = checked_amounts(given, rules.objective)
    exposure = (
        None if rules.exposure is None else checked_exposure(X[rules.exposure].set_axis(lines))
    )
    weight = None if sample_weight is None else checked_weights(X[sample_weight].set_axis(lines))
    actual = Rows(X, rules.response, y if exposure is None else y / exposure, weight, exposure)
    groups = None
    if by is not None:
        alike = [name for name in X if name_key(name) == name_key(by)]
        raw = pd.concat([chunk.kept[by] for chunk in chunks])
        groups = X[alike[0]] if len(alike) == 1 else _grouping(raw, options)
    return LabelledFile(chunks, X, actual, rules.target, groups)


def file_drift(
    rules: RuleModel, path: Path, options: ReadOptions
) -> tuple[pd.DataFrame, int, list[str]]:
    """Return a file's table of drift, its number of rows, and what reading it skipped."""
    used, warnings, sizes = used_columns(rules), FileWarnings(rules), []
    unused = [column for column in rules.columns if column.name not in used]

    def frames() -> Iterator[pd.DataFrame]:
        named = in_model_names(rules, options)
        for chunk in read_scoring(path, [*used.values()], named, optional=unused):
            warnings.add(chunk)
            sizes.append(len(chunk.X))
            yield chunk.X

    return drift_table(rules, frames()), sum(sizes), warnings.messages(with_moves=False)


def target_column(rules: RuleModel) -> NumericColumn | None:
    """Return a column that reads the model's target as training did, if it is an amount."""
    return None if rules.labels else _number_column(rules, rules.target, rules.target_missing_codes)


def _number_column(
    rules: RuleModel, name: str, missing_codes: tuple[str, ...] = ()
) -> NumericColumn:
    return NumericColumn(
        name, (), 0, 0, cell_format=CellFormat(missing_codes, rules.target_decimal)
    )


def _grouping(cells: pd.Series, options: ReadOptions) -> pd.Series:
    """Read a column that the model does not have, as a fit would."""
    cells = from_arrow(cells)
    cells = cells.str.strip() if is_text(cells) else cells
    with suppress(InputError):  # whatever it holds can still serve as levels
        values = decide(Candidate.of(cells, ()), DecimalMarks(None), options).values
        if values is not None:
            return values
    return to_categories(cells)
