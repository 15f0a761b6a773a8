"""Reading a file's target, exposure and row weights, with errors that name the line.

Each series has its column's name, and the file's lines as its index.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.limits import MAX_CLASSES
from nsdt.table.cells import MISSING_WORDS, describe_cell, distinct_values, from_arrow, is_text
from nsdt.table.column_types import Candidate, kind_of, match_levels, to_categories
from nsdt.table.columns import Floats
from nsdt.table.levels import LevelMatcher, level_key
from nsdt.table.objectives import Objective
from nsdt.table.quantities import Quantities, text_of
from nsdt.table.rows import Rows
from nsdt.table.target import Target

# Shares of blank targets past which they may be zeros, if no row has a zero. A count that starts
# at 1 is expected to have zeros; any other target may simply be unknown in some rows.
_FEW_BLANKS, _ORDINARY_BLANKS = 0.01, 0.25
_N_ORDINARY_BLANKS = 2

MAX_UNCLEAR_VALUES = 20  # up to this many whole numbers may be classes, grades or counts
_INTEGER = r"-?(0|[1-9][0-9]{0,17})"


def fill_blanks(cells: pd.Series, codes: Collection[str], meaning: str | None) -> pd.Series:
    """Return a target's cells, with 0 for the blank ones if --blank-target says zero."""
    cells = from_arrow(cells)
    if meaning != "zero" or not (is_blank := _is_blank(cells, codes)).any():
        return cells
    if is_text(cells):
        return cells.mask(is_blank, "0")
    return (cells if cells.dtype.kind in "iuf" else cells.astype(object)).mask(is_blank, 0)


def check_blanks(cells: pd.Series, y: pd.Series, codes: Collection[str]) -> None:
    """Ask for --blank-target if the blank `cells` could be the zeros that `y` lacks."""
    if y.empty or y.dtype.kind not in "if" or (y == 0).any():
        return
    blank = cells.index[_is_blank(cells, codes)]
    is_count = y.dtype.kind == "f" and y.min() == 1 and not (y % 1).any()
    share, n_rows = _FEW_BLANKS if is_count else _ORDINARY_BLANKS, len(blank) + len(y)
    if len(blank) > max(share * n_rows, _N_ORDINARY_BLANKS):
        raise InputError(
            f"the target {y.name!r} is blank in {len(blank):,} of {n_rows:,} rows (the first "
            f"on {blank.name} {blank[0]}) and is never 0; give --blank-target zero if a blank "
            "means 0, or --blank-target skip to leave those rows out"
        )


def _is_blank(cells: pd.Series, codes: Collection[str]) -> NDArray[np.bool_]:
    """Mark the usual spellings of missing, such as a dash, that are not codes of --missing."""
    words = MISSING_WORDS - set(map(level_key, codes))
    indices, values = distinct_values(cells)
    are_words = [isinstance(value, str) and level_key(value) in words for value in values]
    return np.array([*are_words, True])[indices]


def read_labels(
    cells: pd.Series, codes: Collection[str], known: Sequence[str] = (), *, has_many: bool = False
) -> pd.Series:
    """Return the labels of the rows that have one: integers if they all are, else text.

    A label that matches one of the `known` labels is spelled as that one. "None" is a class
    beside three others, or if `has_many` says that there are more than two.
    """
    if known:
        levels = match_levels(cells, LevelMatcher(known, codes))
    else:
        levels = to_categories(cells, codes)
        if len(levels.cat.categories) > 2:
            levels = _merge_spellings(levels, has_many)
    labels = levels.dropna().astype("str")
    is_whole = all(re.fullmatch(_INTEGER, label) for label in labels.unique())
    return labels.astype("int64") if is_whole and len(labels) else labels


def _merge_spellings(levels: pd.Series, has_many: bool) -> pd.Series:
    """Spell "yes" and "Yes" as the commoner does, and take "-" as no label."""
    rarest_first = levels.dropna().astype("str").value_counts().index[::-1]
    commonest = {level_key(label): label for label in rarest_first}
    real = [label for key, label in commonest.items() if key not in MISSING_WORDS]
    if "none" in commonest and (has_many or len(real) > 2):
        real.append(commonest["none"])
    return match_levels(levels, LevelMatcher(real if len(real) > 1 else list(commonest.values())))


def check_none_is_no_class(cells: pd.Series, y: pd.Series, codes: Collection[str]) -> None:
    """Stop if many cells are "None" beside two text labels: it may be a class or a blank."""
    if not is_text(y) or "none" in map(level_key, codes):
        return
    n_none = int((text_of(cells.drop(y.index)).str.strip().str.lower() == "none").sum())
    if n_none > max(_FEW_BLANKS * len(cells), _N_ORDINARY_BLANKS):
        raise InputError(
            f"the target {y.name!r} is 'None' in {n_none:,} of {len(cells):,} rows; give --task "
            "multiclass if that is a class, or --blank-target skip to leave those rows out"
        )


def label_counts_text(y: pd.Series) -> str:
    """List the commonest labels with their counts.

    >>> label_counts_text(pd.Series(["a", "b", "b"]))
    "'b' in 2, 'a' in 1 rows"
    """
    counts = y.value_counts()
    listed = ", ".join(f"{label!r} in {n:,}" for label, n in counts.head(4).items())
    return f"{listed} rows{', …' if len(counts) > 4 else ''}"


def ordered_labels(y: pd.Series, task: str, positive: str | None) -> tuple[Any, ...]:
    """Return a training target's labels in order. Of two, `positive` comes second."""
    labels = y.unique().tolist()
    if len(labels) == 1:
        raise InputError(
            f"the target {y.name!r} has only one class, {labels[0]!r}; two are needed "
            "(if blank cells are the other, give --blank-target zero)"
        )
    has = f"the target {y.name!r} has {len(labels):,} classes ({label_counts_text(y)})"
    if len(labels) > 2 and task == "binary":
        raise InputError(
            f"{has}, and --task binary and --positive need two; leave that option out, or leave "
            "classes out with --missing COLUMN=VALUES"
        )
    if len(labels) > MAX_CLASSES:
        raise InputError(
            f"{has}, past the limit of {MAX_CLASSES}; merge the rare ones or, if they are amounts, "
            "give --task regression"
        )
    if len(labels) > 2:
        return tuple(sorted(labels))
    first, second = sorted(labels)
    if positive is None:
        return first, second
    for spell in (str, lambda label: str(label).casefold()):
        for pair in ((first, second), (second, first)):
            if spell(pair[1]) == spell(positive):
                return pair
    raise InputError(f"--positive must be {first!r} or {second!r}, not {positive!r}")


def require_rows(y: pd.Series, path: Path) -> pd.Series:
    if y.empty:
        raise InputError(f"the target {y.name!r} is empty in every row of {path.name}")
    return y


def check_readable(cells: pd.Series, read: Quantities, way_out: str = "") -> None:
    """Refuse an unreadable cell, which only a feature may have."""
    if read.conflicts:
        raise InputError(next(iter(read.conflicts.values())))
    if read.is_unreadable.any():
        raise InputError(
            f"{describe_cell(cells, int(read.is_unreadable.argmax()))}, which is not a number; "
            f"mend it, or leave such rows out with --missing COLUMN=VALUES{way_out}"
        )


def labelled_rows(X: pd.DataFrame, target: Target, y: pd.Series, named: Any, **more: Any) -> Rows:
    """Check the amounts, weights and exposure of a file's rows, and return them as `Rows`.

    `named` has the columns that `target` names. `more` is passed to `Rows.check`.
    """
    if not target.labels:
        _check_amounts(y, target.objective)
    weight = exposure = None
    if target.sample_weight is not None:
        weight = checked_weights(named[target.sample_weight])
    if target.exposure is not None:
        sizes = named[target.exposure]
        exposure = _checked(sizes, sizes.to_numpy() > 0, "an exposure must be a number above 0")
    return Rows.check(X, target, y, weight, exposure, **more)


def _check_amounts(amounts: pd.Series, objective: Objective) -> None:
    """Name the first amount for which the objective's loss is not defined."""

    def fault(n_rows: int) -> str:
        try:
            objective.check_amounts(amounts.to_numpy()[:n_rows], "it")
        except InputError as error:
            return str(error)
        return ""

    if message := fault(len(amounts)):
        first = bisect_left(range(len(amounts)), True, key=lambda row: bool(fault(row + 1)))
        raise InputError(f"{describe_cell(amounts, first)}: {message}")


def checked_weights(weight: pd.Series) -> Floats:
    values = _checked(weight, weight.to_numpy() >= 0, "a row's weight must be a number from 0 up")
    if not values.any():
        raise InputError(f"column {weight.name!r} is 0 in every row; give some rows a weight")
    return values


def _checked(numbers: pd.Series, is_allowed: NDArray[np.bool_], rule: str) -> Floats:
    values = numbers.to_numpy()
    if (is_bad := ~is_allowed | np.isinf(values)).any():
        first, lines = int(is_bad.argmax()), numbers.index
        cell = f"column {numbers.name!r} has no number on {lines.name} {lines[first]}"
        raise InputError(
            f"{cell if np.isnan(values[first]) else describe_cell(numbers, first)}, and {rule}; "
            f"correct or remove such rows ({is_bad.sum():,} of {len(values):,})"
        )
    return values


def holds_amounts(cells: pd.Series, codes: Collection[str]) -> bool:
    """Text and any two values are classes; fractions and many numbers are amounts.

    A few whole numbers may be either, which is an error.

    >>> holds_amounts(pd.Series(["0.5", "2", "7"]), ()), holds_amounts(pd.Series([0.5, 2]), ())
    (True, False)
    """
    candidate = Candidate.of(cells, codes)
    if candidate.kind != "number":
        return False
    if candidate.present.nunique() > 2 * MAX_UNCLEAR_VALUES:  # one value may have two spellings
        return True
    y = read_labels(cells, codes)
    labels = y.unique().tolist()
    if len(labels) <= 2:
        return False
    if len(labels) > min(MAX_UNCLEAR_VALUES, max(len(y) / 2, 10)):
        return True
    if y.dtype.kind != "i":
        return all(kind_of(label) == "number" for label in labels)  # 1, 2 and 3+ are classes
    raise InputError(
        f"the target {y.name!r} has {len(labels)} different whole numbers "
        f"({label_counts_text(y)}), which may be classes or amounts; give --task multiclass or "
        "--task regression (with --loss poisson for counts), or leave stray values out with "
        "--missing COLUMN=VALUES"
    )
