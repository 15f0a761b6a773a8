"""Reading a file for a fitted model, with the warnings that its user should see."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from nsdt.errors import InputError, count_of
from nsdt.explain.drift import Drift, drift_table
from nsdt.explain.html.page import Page, build_page
from nsdt.files.fingerprint import fingerprint
from nsdt.files.kinds import DecimalMarks, decide
from nsdt.files.options import MissingColumnError, ReadOptions
from nsdt.files.scoring import Chunk, read_scoring
from nsdt.files.targets import (
    checked_weights,
    labelled_rows,
    require_rows,
)
from nsdt.rules.model import RuleModel
from nsdt.rules.rule import used_columns
from nsdt.table.cells import CellFormat, cell_text, find_name, from_arrow, is_text, name_key
from nsdt.table.column_types import Candidate, to_categories
from nsdt.table.columns import CategoricalColumn, Column, NumericColumn
from nsdt.table.rows import Rows
from nsdt.table.target import Target

# A column's name; 1 for equal weights; None for the column that weighted the model's fit.
Weights = str | Literal[1] | None


class FileWarnings:
    """Collects, chunk by chunk, what was skipped in a file and how it differs from training."""

    def __init__(self, rules: RuleModel, weights: Weights = None) -> None:
        self._drift, self._weight = Drift(rules), _weight_name(rules, weights)
        self._notices: list[str] = []
        self._unmatched_codes: list[str] = []

    def watch(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """Yield the chunks, and count each one as it passes."""
        for chunk in chunks:
            weight = chunk.X.get(self._weight)
            is_weighted = weight is not None and weight.between(0, np.inf, "left").all()
            self._drift.count(chunk.reading, np.asarray(weight) if is_weighted else None)
            self._notices += chunk.notices
            self._unmatched_codes = chunk.unmatched_codes
            yield chunk

    def messages(self, *, with_moves: bool = True) -> list[str]:
        return self._notices + self._unmatched_codes + self._drift.warnings(with_moves=with_moves)


@dataclass(frozen=True, eq=False)
class Labelled:
    """The rows of a file that have a target. `rows.target` names the weights that they have."""

    rows: Rows
    y: pd.Series  # labels, or amounts before exposure; it has the index of `rows.frame`
    kept: pd.DataFrame
    fingerprint: str
    warnings: list[str]


def in_model_names(rules: RuleModel, options: ReadOptions) -> ReadOptions:
    """Return the options with the columns of `missing` spelled as the model spells them."""
    names = [*(column.name for column in rules.columns), rules.target]
    missing: dict[str, tuple[str, ...]] = {}
    for given, codes in options.missing.items():
        name = find_name(given, names, "given to --missing")
        missing[name] = (*missing.get(name, ()), *codes)
    return replace(options, missing=missing)


def read_chunks(
    rules: RuleModel,
    path: Path,
    options: ReadOptions,
    *,
    keep: Sequence[str] = (),
    weights: Weights = None,
    also: Sequence[Column] = (),
    target: Column | None = None,
    with_unused: bool = False,
    if_present: Sequence[str] = (),
) -> Iterator[Chunk]:
    """Read the columns that the rules use, those in `also`, and the row weights.

    The weights that the model remembers are read only if the file has them. So are the model's
    other columns, `with_unused`, and those of `keep` that are named in `if_present`.
    """
    needed = used_columns(rules) | {column.name: column for column in also}
    if (weight := _weight_name(rules, weights)) is not None:
        if weights is None and weight not in needed:
            if_present = [*if_present, weight]
        needed[weight] = _number_column(rules, weight)
    return read_scoring(
        path,
        list(needed.values()),
        in_model_names(rules, options),
        keep=keep,
        target=target,
        optional=[c for c in rules.columns if with_unused and c.name not in needed],
        if_present=if_present,
    )


def read_row(
    rules: RuleModel, path: Path, options: ReadOptions, number: int
) -> tuple[pd.DataFrame, list[str]]:
    """Return the row with this number, counted from 1, and warnings about the file."""
    n_rows, warnings = 0, FileWarnings(rules)
    for chunk in warnings.watch(read_chunks(rules, path, options)):
        if n_rows < number <= n_rows + len(chunk.X):
            return chunk.X.iloc[[number - n_rows - 1]], warnings.messages()
        n_rows += len(chunk.X)
    raise InputError(f"{path.name} has no row {number}; give --row from 1 to {n_rows}")


def read_labelled(
    rules: RuleModel,
    path: Path,
    options: ReadOptions,
    weights: Weights = None,
    *,
    keep: Sequence[str] = (),
    also: Sequence[Column] = (),
) -> Labelled:
    """Read the rows that have a target. The file needs the model's exposure, if it has one."""
    noted = rules.notes.get("reading")  # notes are free-form
    if isinstance(noted, dict) and noted.get("blank_target") == "zero":
        options = replace(options, blank_target=options.blank_target or "zero")
    cell_format = CellFormat(rules.target_missing_codes, rules.target_decimal)
    target: Column = NumericColumn(rules.target, (), 0, 0, cell_format=cell_format)
    if labels := tuple(map(cell_text, rules.labels)):
        target = CategoricalColumn(rules.target, labels, cell_format=cell_format)
    if rules.exposure is not None:
        also = [*also, _number_column(rules, rules.exposure)]
    # The fingerprint covers every training column, also those that no rule uses.
    read = read_chunks(
        rules, path, options, keep=keep, weights=weights, also=also, target=target, with_unused=True
    )
    found = FileWarnings(rules, weights)
    chunks = list(found.watch(read))
    X = pd.concat([chunk.X for chunk in chunks], join="inner")
    y = require_rows(pd.concat([chunk.y for chunk in chunks]), path)
    lines = chunks[0].lines.append([chunk.lines for chunk in chunks[1:]])
    weight = _weight_name(rules, weights)
    response = replace(rules.response, sample_weight=weight if weight in X else None)
    name = f"{rules.target!r} in {path.name}"
    rows = labelled_rows(X, response, y.set_axis(lines), X.set_axis(lines), name=name)

    warnings = found.messages()
    if n_unlabelled := sum(chunk.n_unlabelled for chunk in chunks):
        warnings.append(f"left out {count_of(n_unlabelled, 'row')} with no {rules.target!r}")
    # Chunks with different levels are joined as text, which the fingerprint would read as numbers.
    dtypes = {c.name: chunks[0].X[c.name].dtype.name for c in rules.columns if c.name in X}
    features = X[list(dtypes)].astype(dtypes)
    kept = pd.concat([chunk.kept for chunk in chunks])
    return Labelled(rows, y, kept, fingerprint(features, y), warnings)


def weighted_by(target: Target) -> str:
    """Return a phrase such as ", weighted by 'years'", or nothing for equal weights."""
    names = [repr(name) for name in (target.exposure, target.sample_weight) if name is not None]
    return f", weighted by {' times '.join(names)}" if names else ""


def training_file_warnings(rules: RuleModel, file: Labelled) -> list[str]:
    if file.fingerprint != rules.notes.get("fingerprint"):
        return []
    return ["this is the training file, so new rows are likely to score worse"]


def unweighted_warnings(
    rules: RuleModel, path: Path, weights: Weights, used: str | None
) -> list[str]:
    """Warn if a weighted model is measured without weights, unless the user asked for that."""
    if rules.sample_weight is None or used is not None or weights == 1:
        return []
    return [
        f"the results are unweighted: the model was fitted with the row weights "
        f"{rules.sample_weight!r}, and {path.name} has no such column; if they have another name, "
        "give --sample-weight COLUMN"
    ]


def grouping_column(file: Labelled, name: str, options: ReadOptions) -> pd.Series:
    """Return a kept column as the model reads it, or else as a fit would."""
    alike = [known for known in file.rows.frame if name_key(known) == name_key(name)]
    if len(alike) == 1:
        return file.rows.frame[alike[0]]
    cells = from_arrow(file.kept[name])
    cells = cells.str.strip() if is_text(cells) else cells
    with suppress(InputError):  # any cells can serve as levels
        values = decide(Candidate.of(cells, ()), DecimalMarks(None), options).values
        if values is not None:
            return values
    return to_categories(cells)


@dataclass(frozen=True, eq=False)
class FileDrift:
    table: pd.DataFrame
    n_rows: int
    weight: str | None
    warnings: list[str]


def file_drift(rules: RuleModel, path: Path, options: ReadOptions, weights: Weights) -> FileDrift:
    """Compare a file with the training rows, a chunk at a time."""
    name = _weight_name(rules, weights)
    found, n_rows, used = FileWarnings(rules, weights), 0, None

    def frames() -> Iterator[pd.DataFrame]:
        nonlocal n_rows, used
        chunks = read_chunks(rules, path, options, weights=weights, with_unused=True)
        for chunk in found.watch(chunks):
            n_rows, used = n_rows + len(chunk.X), name if name in chunk.X else None
            if used is not None and chunk.X[used].ne(0).any():
                checked_weights(chunk.X[used].set_axis(chunk.lines))
            yield chunk.X

    table = drift_table(replace(rules, sample_weight=name), frames())
    warnings = found.messages(with_moves=False) + unweighted_warnings(rules, path, weights, used)
    if not rules.score_bins:
        warnings.append("this older model does not keep its training scores, so they are left out")
    return FileDrift(table, n_rows, used, warnings)


def page_for_file(
    rules: RuleModel,
    path: Path,
    options: ReadOptions,
    weights: Weights,
    row: int | None,
    id_name: str | None,
) -> Page:
    """Build the report. Rows without a target stay in, so `row` counts as in `nsdt explain`."""
    found = FileWarnings(rules, weights)
    noted = rules.notes.get("ids")  # notes are free-form
    ids = [str(name) for name in noted[:1]] if isinstance(noted, list) and not id_name else []
    keep = [id_name] if id_name else ids
    read = read_chunks(rules, path, options, keep=keep, weights=weights, if_present=ids)
    chunks = list(found.watch(read))
    X, kept = pd.concat([c.X for c in chunks]), pd.concat([c.kept for c in chunks])
    y = exposure = None
    try:
        file = read_labelled(rules, path, options, weights)
    except InputError as error:  # the features have been read already, so the page can be made
        notices = found.messages()
        is_absent = isinstance(error, MissingColumnError) and error.name == rules.target
        if not is_absent or getattr(error, "near", None):
            notices.append(f"the report has no scores: {error}")
    else:
        rows, notices = file.rows, file.warnings + training_file_warnings(rules, file)
        y = file.y.astype(object).reindex(X.index)
        exposure = None if rules.exposure is None else rows.frame[rules.exposure].reindex(X.index)
    return build_page(
        rules,
        X,
        y,
        sample_weight=X.get(_weight_name(rules, weights), 1),
        exposure=exposure,
        row=row,
        source=path.name,
        notices=notices,
        ids=kept.iloc[:, 0] if kept.shape[1] else None,
    )


def _weight_name(rules: RuleModel, weights: Weights) -> str | None:
    if weights is None:
        return rules.sample_weight
    return weights if isinstance(weights, str) else None


def _number_column(rules: RuleModel, name: str) -> NumericColumn:
    """Return a column that reads the exposure or the weights as the training file wrote them."""
    for column in rules.columns:
        if column.name == name:
            if column.type != "numeric" or column.is_date:
                raise InputError(
                    f"the model does not read {name!r} as numbers; name another column"
                )
            return column
    return NumericColumn(name, (), 0, 0, cell_format=CellFormat(decimal=rules.target_decimal))
