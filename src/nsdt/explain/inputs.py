"""Reading a user's file for a model, and matching its labels to the model's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.explain.drift import Drift
from nsdt.io.names import name_key, nearest
from nsdt.io.reader import Chunk, ReadOptions, read_scoring
from nsdt.rules.ruleset import RuleSet
from nsdt.tabular.columns import Column, level_name
from nsdt.tabular.frames import quote_all


@dataclass(frozen=True, eq=False)
class Labelled:
    X: pd.DataFrame
    y: NDArray[np.bool_]  # true for the second label
    unreadable: dict[str, int]
    notices: list[str]
    fingerprint: str | None

    def warnings(self, rules: RuleSet) -> list[str]:
        """Return all that a reader of this model's scores on these rows should know."""
        drift = Drift(rules)
        drift.add(self.X, self.unreadable)
        found = self.notices + drift.warnings()
        if self.fingerprint == rules.notes.get("fingerprint"):
            found.append("this is the training file, so new rows are likely to score worse")
        return found


def options_for(rules: RuleSet, options: ReadOptions) -> ReadOptions:
    """Add the codes that meant missing when the model was trained."""
    training = ReadOptions.from_dict(rules.notes.get("reading", {}))
    known = [*(column.name for column in rules.columns), rules.target, *training.missing]
    for name in options.missing:
        if name_key(name) not in map(name_key, known):
            near = nearest(name, known)
            raise InputError(
                f"the model has no column {name!r} (given to --missing); "
                + (f"did you mean {near!r}?" if near else "leave it out")
            )
    return options.with_missing_from(training)


def read_chunks(
    rules: RuleSet, path: Path, options: ReadOptions, keep: Sequence[str] = ()
) -> Iterator[Chunk]:
    """Yield every row of a file, labelled or not, with the model's types."""
    return read_scoring(path, rules.columns, options_for(rules, options), keep=keep)


def read_row(
    rules: RuleSet, path: Path, options: ReadOptions, number: int
) -> tuple[pd.DataFrame, list[str]]:
    """Return the row with this number, counted from 1, and warnings about the file."""
    n_rows, drift, notices = 0, Drift(rules), []
    for chunk in read_chunks(rules, path, options):
        drift.add(chunk.X, chunk.unreadable)
        notices += chunk.notices
        if n_rows < number <= n_rows + len(chunk.X):
            return chunk.X.iloc[[number - n_rows - 1]], notices + drift.warnings()
        n_rows += len(chunk.X)
    raise InputError(f"{path.name} has no row {number}; give --row from 1 to {n_rows}")


def read_labelled(
    path: Path, columns: Sequence[Column], target: str, labels: Sequence[Any], options: ReadOptions
) -> Labelled:
    """Read the rows that have a label, which must be one of `labels`."""
    chunks = list(read_scoring(path, columns, options, target=target, classes=labels))
    y = np.concatenate([is_positive(chunk.y, labels, path) for chunk in chunks])
    if y.size == 0:
        raise InputError(f"the target {target!r} is empty in every row of {path.name}")
    notices = [notice for chunk in chunks for notice in chunk.notices]
    if n_unlabelled := sum(chunk.n_unlabelled for chunk in chunks):
        notices.append(
            f"left out {n_unlabelled:,} row{'s' * (n_unlabelled > 1)} with no {target!r}"
        )
    unreadable = sum((Counter(chunk.unreadable) for chunk in chunks), Counter[str]())
    X = pd.concat([chunk.X for chunk in chunks])
    return Labelled(X, y, unreadable, notices, chunks[-1].fingerprint)


def is_positive(y: pd.Series, labels: Sequence[Any], path: Path) -> NDArray[np.bool_]:
    names, known = y.astype("str"), [level_name(label) for label in labels]
    if unknown := [name for name in names.unique() if name not in known]:
        raise InputError(
            f"{y.name!r} in {path.name} has {quote_all(unknown, most=4)}, and the model knows only "
            f"{known[0]!r} and {known[1]!r}; spell the labels as in training"
        )
    return np.asarray(names == known[1])


def two_labels(y: pd.Series, positive: str | None) -> tuple[Any, Any]:
    """Return a training target's labels, with `positive`, or else the later in order, second."""
    counts = y.value_counts()
    labels = counts.index.tolist()
    if len(labels) == 1:
        raise InputError(f"the target {y.name!r} has only one class, {labels[0]!r}; two are needed")
    if len(labels) > 10 and pd.to_numeric(counts.index, errors="coerce").notna().all():
        raise InputError(
            f"the target {y.name!r} is continuous, with {len(labels):,} different numbers; "
            "nsdt predicts one of two classes, so cut it into two first"
        )
    if len(labels) > 2:
        listed = ", ".join(f"{label!r} in {n:,}" for label, n in counts.head(4).items())
        raise InputError(
            f"the target {y.name!r} has {len(labels):,} classes ({listed} rows"
            f"{', …' * (len(labels) > 4)}), and nsdt predicts one of two; merge them into two, "
            "or leave some out with --missing COLUMN=VALUES"
        )
    first, second = sorted(labels)
    if positive is None:
        return first, second
    for spell in (str, lambda label: str(label).casefold()):
        for pair in ((first, second), (second, first)):
            if spell(pair[1]) == spell(positive):
                return pair
    raise InputError(f"--positive must be {first!r} or {second!r}, not {positive!r}")
