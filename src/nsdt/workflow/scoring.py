"""Reading a file for a fitted model, with the warnings that its user should see."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from nsdt.errors import InputError, count_of
from nsdt.explain.drift import Drift, drift_table
from nsdt.explain.html.page import Page, build_page
from nsdt.files.kinds import DecimalMarks, decide
from nsdt.files.options import MissingColumnError, ReadOptions
from nsdt.files.scoring import Chunk, Target, read_scoring
from nsdt.files.targets import checked_amounts, checked_exposure, checked_weights
from nsdt.rules.model import RuleModel
from nsdt.rules.rule import used_columns
from nsdt.table.cells import CellFormat, find_name, from_arrow, is_text, name_key
from nsdt.table.column_types import Candidate, to_categories
from nsdt.table.columns import Column, NumericColumn
from nsdt.table.rows import Rows
from nsdt.table.target import Target as Response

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
    fingerprint: str | None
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
    target: Target | None = None,
    with_unused: bool = False,
) -> Iterator[Chunk]:
    """Read the columns that the rules use, those in `also`, and the row weights.

    The weights that the model remembers are read only if the file has them. So are the model's
    other columns, `with_unused`.
    """
    needed = used_columns(rules) | {column.name: column for column in also}
    options, weight = in_model_names(rules, options), _weight_name(rules, weights)

    features = {column.name for column in rules.columns}

    def read(needed: dict[str, Column]) -> Iterator[Chunk]:
        unused = [column for column in rules.columns if with_unused and column.name not in needed]
        wanted = target and replace(target, not_features=[*needed.keys() - features])
        return read_scoring(
            path, [*needed.values()], options, keep=keep, target=wanted, optional=unused
        )

    try:
        yield from read(needed | {weight: _number_column(rules, weight)} if weight else needed)
    except MissingColumnError as error:  # it comes before the first chunk
        if error.name != weight or weights is not None:
            raise
        yield from read(needed)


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
    weight = _weight_name(rules, weights)
    amounts = (
        None if rules.labels else _number_column(rules, rules.target, rules.target_missing_codes)
    )
    target = Target(rules.target, rules.labels, rules.target_missing_codes, amounts)
    if rules.exposure is not None:
        also = [*also, _number_column(rules, rules.exposure)]
    # The fingerprint covers every training column, also those that no rule uses.
    read = read_chunks(
        rules, path, options, keep=keep, weights=weights, also=also, target=target, with_unused=True
    )
    found = FileWarnings(rules, weights)
    chunks = list(found.watch(read))
    X = pd.concat([chunk.X for chunk in chunks], join="inner")
    if len(X) == 0:
        raise InputError(f"the target {rules.target!r} is empty in every row of {path.name}")

    lines = chunks[0].lines.append([chunk.lines for chunk in chunks[1:]])
    y = pd.concat([chunk.y for chunk in chunks]).set_axis(lines)
    weight = weight if weight in X else None
    rows = Rows.check(
        X,
        replace(rules.response, sample_weight=weight),
        y if rules.labels else checked_amounts(y, rules.objective),
        None if weight is None else checked_weights(X[weight].set_axis(lines)),
        None if rules.exposure is None else checked_exposure(X[rules.exposure].set_axis(lines)),
        name=f"{rules.target!r} in {path.name}",
    )
    warnings = found.messages()
    if n_unlabelled := sum(chunk.n_unlabelled for chunk in chunks):
        warnings.append(f"left out {count_of(n_unlabelled, 'row')} with no {rules.target!r}")
    kept = pd.concat([chunk.kept for chunk in chunks])
    return Labelled(rows, y.set_axis(X.index), kept, chunks[-1].fingerprint, warnings)


def weighted_by(target: Response) -> str:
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
    chunks = list(found.watch(_chunks_with_id(rules, path, options, weights, id_name)))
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


def _chunks_with_id(
    rules: RuleModel, path: Path, options: ReadOptions, weights: Weights, id_name: str | None
) -> list[Chunk]:
    """Keep the named column, or else the one that the fit took for an id, if the file has it."""
    read = partial(read_chunks, rules, path, options, weights=weights)
    if id_name is not None:
        return list(read(keep=[id_name]))
    if isinstance(noted := rules.notes.get("ids"), list) and noted:  # notes are free-form
        with suppress(MissingColumnError):
            return list(read(keep=[str(noted[0])]))
    return list(read())


def _weight_name(rules: RuleModel, weights: Weights) -> str | None:
    if weights is None:
        return rules.sample_weight
    return weights if isinstance(weights, str) else None


def _number_column(
    rules: RuleModel, name: str, missing_codes: tuple[str, ...] = ()
) -> NumericColumn:
    """Return a column that reads amounts, exposure or weights as the training file wrote them."""
    for column in rules.columns:
        if column.name == name:
            if column.type != "numeric" or column.is_date:
                raise InputError(
                    f"the model does not read {name!r} as numbers; name another column"
                )
            return column
    return NumericColumn(
        name, (), 0, 0, cell_format=CellFormat(missing_codes, rules.target_decimal)
    )
