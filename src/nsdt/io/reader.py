"""Reading a user's file: whole for training, or in chunks with a model's types for scoring."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from nsdt.errors import InputError
from nsdt.io.cells import (
    blank_codes,
    first_of,
    is_declared_categorical,
    is_nested,
    is_text,
    prepare,
    without_missing,
)
from nsdt.io.dates import DateReader
from nsdt.io.fingerprint import Fingerprint
from nsdt.io.formats import open_source
from nsdt.io.kinds import ColumnTaker, as_categories
from nsdt.io.levels import match_levels, read_labels
from nsdt.io.names import Names
from nsdt.io.numbers import NumberReader
from nsdt.io.options import ReadOptions
from nsdt.tabular.columns import CategoricalColumn, Column, NumericColumn, level_name

__all__ = ["Chunk", "ReadOptions", "Taken", "TrainingTable", "read_scoring", "read_training"]


@dataclass(frozen=True)
class Taken:
    name: str
    kind: Literal["number", "date", "category", "target", "left out"]
    detail: str  # such as "3 levels, 2 missing", or why it was left out; may be empty


@dataclass(frozen=True, eq=False)
class TrainingTable:
    X: pd.DataFrame  # float64, datetime and category columns
    y: pd.Series
    taken: list[Taken]  # one for each column of the file
    notices: list[str]
    fingerprint: str
    missing: dict[str, tuple[str, ...]]  # the codes, under the file's own names


@dataclass(frozen=True, eq=False)
class Chunk:
    """Rows in file order. The index counts the table's rows from 0, across chunks."""

    X: pd.DataFrame  # under the model's names
    kept: pd.DataFrame  # text, or Parquet's own types
    y: pd.Series | None
    unreadable: dict[str, int]  # cells made missing, for the columns that have any
    n_unlabelled: int  # rows left out because the named target is missing
    notices: list[str]
    fingerprint: str | None  # of all rows so far, if a target is named


def read_training(
    path: str | Path, target: str, options: ReadOptions | None = None
) -> TrainingTable:
    """Read a labelled table, and decide from its cells what each column is."""
    path, options = Path(path), options or ReadOptions()
    with open_source(path, [target], options) as source:
        names = Names(source.names, path.name)
        target_place = names.find(target, "the target")
        dropped = {names.find(name, "given to --drop") for name in options.drop}
        forced = {names.find(name, "given to --categorical") for name in options.categorical}
        numeric = {names.find(name, "given to --numeric") for name in options.numeric}
        if both := forced & numeric:
            name = source.names[min(both)]
            raise InputError(f"{name!r} is given to --categorical and to --numeric; choose one")
        codes = _missing_codes(names, options, strict=True)
        for place, name in enumerate(source.names):
            if place not in dropped:
                names.find(name, "a column")  # refuses a name that two columns have
        raw = pd.concat(source.batches)
    notices = source.take_notices()

    y = read_labels(prepare(raw[target_place], source.names[target_place]), codes[target_place])
    if y.empty:
        raise InputError(f"the target {y.name!r} is empty in every row of {path.name}")
    if len(y) < len(raw):
        unlabelled = raw.index.difference(y.index)
        notices.append(
            f"left out {len(unlabelled):,} row{'s' * (len(unlabelled) > 1)} with no {y.name!r} "
            f"(the first on {raw.index.name} {unlabelled[0]})"
        )
        raw = raw.loc[y.index]

    left_out = {place: "lists or records" for place, cells in raw.items() if is_nested(cells)}
    forced |= {place for place, cells in raw.items() if is_declared_categorical(cells)}
    left_out |= dict.fromkeys(dropped, "by --drop")
    columns = {
        place: prepare(raw[place], name)
        for place, name in enumerate(source.names)
        if place not in left_out and place != target_place
    }
    numbers = NumberReader(options.decimal, source.separator)
    numbers.survey(columns.values())
    dates = DateReader(options.day_first)
    taker = ColumnTaker(numbers, dates)
    features, taken = {}, []
    for place, name in enumerate(source.names):
        if place == target_place:
            taken.append(Taken(name, "target", ""))
            continue
        take = as_categories if place in forced else taker.take
        take = taker.as_numbers if place in numeric else take
        values, detail = (
            take(columns[place], codes[place]) if place in columns else (None, left_out[place])
        )
        taken.append(Taken(name, _kind(values), detail))
        if values is not None:
            features[name] = values.array
    if not features:
        reasons = [f"{c.name!r}: {c.detail}" for c in taken if c.kind == "left out"]
        raise InputError(
            f"{path.name} has no column to learn from ({'; '.join(reasons[:3]) or 'only a target'})"
            "; --categorical or --numeric keeps a column that was left out"
        )
    X, y = pd.DataFrame(features), y.reset_index(drop=True)
    readers: dict[str, NumberReader | DateReader] = {"number": numbers, "date": dates}
    missing = {
        column.name: _with_plain_spellings(codes[place], column.name, readers.get(column.kind))
        for place, column in enumerate(taken)
        if codes[place] and column.kind != "left out"
    }
    return TrainingTable(X, y, taken, notices + taker.notices, Fingerprint().add(X, y), missing)


def read_scoring(
    path: str | Path,
    columns: Sequence[Column],
    options: ReadOptions | None = None,
    *,
    keep: Sequence[str] = (),
    target: str | None = None,
    classes: Sequence[Any] = (),
) -> Iterator[Chunk]:
    """Read a table with a model's types. Labels are spelled as in `classes` where they match."""
    path, options = Path(path), options or ReadOptions()
    wanted = [*(column.name for column in columns), *keep, *([target] if target else [])]
    with open_source(path, wanted, options) as source:
        names = Names(source.names, path.name)
        places = [names.find(column.name, "the model needs it") for column in columns]
        if len(set(places)) < len(places):
            twins = [c.name for c, p in zip(columns, places, strict=True) if places.count(p) > 1]
            raise InputError(f"{path.name} has one column for both {twins[0]!r} and {twins[1]!r}")
        kept_places = {name: names.find(name, "to be kept") for name in keep}
        target_place = names.find(target, "the target") if target else None
        codes = _missing_codes(names, options, strict=False)
        numbers = NumberReader(options.decimal, source.separator)
        dates, fingerprint, n_rows = DateReader(options.day_first), Fingerprint(), 0
        for raw in source.batches:
            rows = pd.Series(range(n_rows, n_rows + len(raw)), raw.index)
            n_rows, y = n_rows + len(raw), None
            if target_place is not None:
                labels = prepare(raw[target_place], source.names[target_place])
                y = read_labels(labels, codes[target_place], [level_name(c) for c in classes])
                raw = raw.loc[y.index]
            cells = [prepare(raw[p], c.name) for c, p in zip(columns, places, strict=True)]
            numbers.survey(cells)
            features, unreadable = {}, {}
            for column, place, own in zip(columns, places, cells, strict=True):
                if isinstance(column, CategoricalColumn):
                    features[column.name] = match_levels(own, column.levels, codes[place]).array
                    continue
                present = without_missing(own, codes[place])
                values = (dates if column.is_date else numbers).read(present)
                _check_percent(present, values, column)
                if n_unreadable := int(values.isna().sum()):
                    unreadable[column.name] = n_unreadable
                features[column.name] = blank_codes(values, codes[place]).reindex(raw.index).array
            index = pd.Index(rows[raw.index].to_numpy())
            X = pd.DataFrame(features, index=index)
            kept = {name: raw[place].array for name, place in kept_places.items()}
            yield Chunk(
                X=X,
                kept=pd.DataFrame(kept, index=index),
                y=None if y is None else y.set_axis(index),
                unreadable=unreadable,
                n_unlabelled=len(rows) - len(raw),
                notices=source.take_notices(),
                fingerprint=None if y is None else fingerprint.add(X, y),
            )


def _kind(values: pd.Series | None) -> Literal["number", "date", "category", "left out"]:
    if values is None:
        return "left out"
    return (
        "number" if values.dtype.kind == "f" else "date" if values.dtype.kind == "M" else "category"
    )


def _missing_codes(names: Names, options: ReadOptions, strict: bool) -> dict[int, list[str]]:
    """By place. A file to score need not have every column that had codes in training."""
    codes: dict[int, list[str]] = defaultdict(list)
    for name, values in options.missing.items():
        if strict or name in names:
            codes[names.find(name, "given to --missing")] += map(level_name, values)
    return codes


def _with_plain_spellings(
    codes: list[str], name: str, reader: NumberReader | DateReader | None
) -> tuple[str, ...]:
    """Add 1900-12-31 to 31/12/1900, and 9.99 to 999%, which is how a database holds them."""
    if reader is None:
        return tuple(codes)
    plain = []
    for code in codes:
        with suppress(InputError):  # an ambiguous code is matched by its text alone
            plain += reader.read(pd.Series([code.strip()], name=name)).dropna().tolist()
    spellings = (level_name(value).removesuffix(" 00:00:00") for value in plain)
    return tuple(dict.fromkeys([*codes, *spellings]))


def _check_percent(present: pd.Series, values: pd.Series, column: NumericColumn) -> None:
    """12% is read as 0.12, which would mislead a model that learned it as 12."""
    if is_text(present) and not column.is_date and column.usual > 1:
        percentages = present[present.str.endswith("%")]
        if len(percentages) and 100 * values.median() <= column.high:
            raise InputError(
                f"{first_of(percentages)}, but the model knows it as plain numbers around "
                f"{column.format(column.usual)}; remove the % signs"
            )
