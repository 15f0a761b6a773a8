"""Deciding whether a training file's target holds classes or amounts."""

from collections.abc import Collection

import pandas as pd

from nsdt.errors import InputError
from nsdt.files.kinds import Candidate
from nsdt.files.labels import label_counts_text, read_labels
from nsdt.table.column_types import kind_of

MAX_UNCLEAR_VALUES = 20  # up to this many whole numbers may be classes, grades or counts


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
