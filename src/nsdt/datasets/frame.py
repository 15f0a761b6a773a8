"""Turn a published table into a Dataset, by the types of its columns."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from nsdt.datasets.dataset import Dataset, as_levels, as_numbers, check_classes
from nsdt.datasets.download import summarize
from nsdt.errors import InputError
from nsdt.table.objectives import SquaredError
from nsdt.table.rows import Rows
from nsdt.table.target import Target


def as_dataset(
    table: pd.DataFrame, target: str, unused: Iterable[str], task: str | None, source: str
) -> Dataset:
    """Drop the `unused` columns and the rows without a target. Classes are numbered by name."""
    labelled = table[table[target].notna()].reset_index(drop=True)
    features = labelled.drop(columns=[target, *unused], errors="ignore")
    if features.columns.empty:
        raise InputError(f"{source} has no feature besides its target; choose another table")
    try:
        X = pd.DataFrame({name: _as_feature(column) for name, column in features.items()})
        rows = Rows.check(X, *_as_target(labelled[target], task), name=target)
    except ValueError as error:
        raise InputError(f"{source}: {summarize(error)}") from None
    return Dataset.of_rows(rows, source=source, n_dropped=len(table) - len(labelled))


def _as_feature(column: pd.Series) -> Any:
    return as_numbers(column) if column.dtype.kind in "iuf" else as_levels(column)


def _as_target(column: pd.Series, task: str | None) -> tuple[Target, Any]:
    """Return the target, and its amounts or labels."""
    name = str(column.name)
    if task == "regression" or (task is None and column.dtype.kind in "iuf"):
        if pd.to_numeric(column.astype(object), errors="coerce").isna().any():
            raise ValueError(f"its target {name!r} is not a number; check dataset.task")
        return Target(name, SquaredError()), as_numbers(column)
    labels = as_levels(column)
    n_classes = len(labels.categories)
    check_classes(n_classes)
    if n_classes < 2 or task not in (None, "binary" if n_classes == 2 else "multiclass"):
        raise ValueError(
            f"its target {name!r} has {n_classes} classes; check dataset.target and dataset.task"
        )
    return Target.of_classes(name, list(labels.categories)), labels
