"""Reading a file's target column."""

from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from nsdt.errors import InputError
from nsdt.tabular.cell_format import MISSING_WORDS
from nsdt.tabular.column_types import WHOLE_NUMBER, match_levels, to_categories
from nsdt.tabular.levels import LevelMatcher, level_key


def read_labels(cells: pd.Series, codes: Collection[str], known: Sequence[str] = ()) -> pd.Series:
    """Return the labels of the rows that have one: integers if they all are, else text.

    A label that matches one of the `known` labels is spelled as that one.
    """
    if known:
        levels = match_levels(cells, LevelMatcher(known, codes))
    else:
        levels = to_categories(cells, codes)
        if len(levels.cat.categories) > 2:
            levels = _merge_spellings(levels)
    labels = levels.dropna().astype("str")
    is_whole = all(map(_is_integer, labels.unique()))
    return labels.astype("int64") if is_whole and len(labels) else labels


def _merge_spellings(levels: pd.Series) -> pd.Series:
    """Spell "yes" and "Yes" as the commoner does, and take "-" as no label."""
    rarest_first = levels.dropna().astype("str").value_counts().index[::-1]
    commonest = {level_key(label): label for label in rarest_first}
    real = [label for key, label in commonest.items() if key not in MISSING_WORDS]
    return match_levels(levels, LevelMatcher(real if len(real) > 1 else list(commonest.values())))


def _is_integer(label: str) -> bool:
    found = WHOLE_NUMBER.fullmatch(label)
    return found is not None and found[1] == label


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
        more = ", …" if len(labels) > 4 else ""
        raise InputError(
            f"the target {y.name!r} has {len(labels):,} classes ({listed} rows{more}), and nsdt "
            "predicts one of two; merge them into two, or leave some out with --missing "
            "COLUMN=VALUES"
        )
    first, second = sorted(labels)
    if positive is None:
        return first, second
    for spell in (str, lambda label: str(label).casefold()):
        for pair in ((first, second), (second, first)):
            if spell(pair[1]) == spell(positive):
                return pair
    raise InputError(f"--positive must be {first!r} or {second!r}, not {positive!r}")
