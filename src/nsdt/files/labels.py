"""Reading a file's target column."""

from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from nsdt.errors import InputError
from nsdt.limits import MAX_CLASSES
from nsdt.table.cells import MISSING_WORDS
from nsdt.table.column_types import WHOLE_NUMBER, match_levels, to_categories
from nsdt.table.levels import LevelMatcher, level_key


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
    is_whole = all(map(_is_integer, labels.unique()))
    return labels.astype("int64") if is_whole and len(labels) else labels


def _merge_spellings(levels: pd.Series, has_many: bool) -> pd.Series:
    """Spell "yes" and "Yes" as the commoner does, and take "-" as no label."""
    rarest_first = levels.dropna().astype("str").value_counts().index[::-1]
    commonest = {level_key(label): label for label in rarest_first}
    real = [label for key, label in commonest.items() if key not in MISSING_WORDS]
    if "none" in commonest and (has_many or len(real) > 2):
        real.append(commonest["none"])
    return match_levels(levels, LevelMatcher(real if len(real) > 1 else list(commonest.values())))


def _is_integer(label: str) -> bool:
    found = WHOLE_NUMBER.fullmatch(label)
    return found is not None and found[1] == label


def label_counts_text(y: pd.Series) -> str:
    """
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
        raise InputError(f"the target {y.name!r} has only one class, {labels[0]!r}; two are needed")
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
