"""Reading a user's file for a model, and collecting the warnings that its reader should see."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.explain.drift import Drift
from nsdt.io.chunks import Chunk, Target, read_scoring
from nsdt.io.options import ReadOptions
from nsdt.rules.rule import used_columns
from nsdt.rules.ruleset import RuleSet
from nsdt.tabular.cells import cell_text
from nsdt.tabular.columns import Column
from nsdt.tabular.frames import quote_all
from nsdt.tabular.names import find_name
from nsdt.wording import count_of


class FileWarnings:
    """Collects, chunk by chunk, what was skipped in a file and how it differs from training."""

    def __init__(self, rules: RuleSet, chunks: Iterable[Chunk] = ()) -> None:
        self._drift = Drift(rules)
        self._notices: list[str] = []
        self._unmatched_codes: list[str] = []
        for chunk in chunks:
            self.add(chunk)

    def add(self, chunk: Chunk) -> None:
        self._drift.add(chunk.X, chunk.unreadable)
        self._notices += chunk.notices
        self._unmatched_codes = chunk.unmatched_codes

    def messages(self) -> list[str]:
        return self._notices + self._unmatched_codes + self._drift.warnings()


@dataclass(frozen=True, eq=False)
class LabelledFile:
    """The rows of a file that have a label."""

    chunks: list[Chunk]
    X: pd.DataFrame
    y: NDArray[np.bool_]  # true for the positive label
    target: str

    @property
    def fingerprint(self) -> str | None:
        return self.chunks[-1].fingerprint

    def reading_warnings(self, rules: RuleSet) -> list[str]:
        found = FileWarnings(rules, self.chunks).messages()
        if n_unlabelled := sum(chunk.n_unlabelled for chunk in self.chunks):
            found.append(f"left out {count_of(n_unlabelled, 'row')} with no {self.target!r}")
        return found

    def warnings(self, rules: RuleSet) -> list[str]:
        """Return all that a reader of this model's scores on these rows should know."""
        found = self.reading_warnings(rules)
        if self.fingerprint == rules.notes.get("fingerprint"):
            found.append("this is the training file, so new rows are likely to score worse")
        return found


def in_model_names(rules: RuleSet, options: ReadOptions) -> ReadOptions:
    """Return the options with the columns of `missing` spelled as the model spells them."""
    names = [*(column.name for column in rules.columns), rules.target]
    missing: dict[str, tuple[str, ...]] = {}
    for given, codes in options.missing.items():
        name = find_name(given, names, "given to --missing")
        missing[name] = (*missing.get(name, ()), *codes)
    return replace(options, missing=missing)


def read_chunks(
    rules: RuleSet, path: Path, options: ReadOptions, keep: Sequence[str] = ()
) -> Iterator[Chunk]:
    """Yield every row of a file, labelled or not. Only the columns that the rules use are read."""
    columns = list(used_columns(rules).values())
    return read_scoring(path, columns, in_model_names(rules, options), keep=keep)


def read_row(
    rules: RuleSet, path: Path, options: ReadOptions, number: int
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
    rules: RuleSet, path: Path, options: ReadOptions, also: Sequence[Column] = ()
) -> LabelledFile:
    """Read the rows that have a label, with the columns that the rules use and those in `also`."""
    needed = used_columns(rules) | {column.name: column for column in also}
    # The fingerprint covers every training column, so the unused ones are read if they are there.
    unused = [column for column in rules.columns if column.name not in needed]
    target = Target(rules.target, rules.labels, rules.target_missing_codes)
    options = in_model_names(rules, options)
    chunks = list(read_scoring(path, [*needed.values()], options, target=target, optional=unused))
    y = np.concatenate([_is_positive(chunk.y, rules, path) for chunk in chunks])
    if y.size == 0:
        raise InputError(f"the target {rules.target!r} is empty in every row of {path.name}")
    X = pd.concat([chunk.X for chunk in chunks], join="inner")
    return LabelledFile(chunks, X, y, rules.target)


def _is_positive(y: pd.Series, rules: RuleSet, path: Path) -> NDArray[np.bool_]:
    names, known = y.astype("str"), [cell_text(label) for label in rules.labels]
    if unknown := [name for name in names.unique() if name not in known]:
        raise InputError(
            f"{y.name!r} in {path.name} has {quote_all(unknown, most=4)}, and the model knows only "
            f"{known[0]!r} and {known[1]!r}; spell the labels as in training"
        )
    return np.asarray(names == known[1])
