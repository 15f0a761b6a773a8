"""The paper's cleaning (section 4.1): no incomplete rows and no duplicates."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.datasets.dataset import Dataset
from nsdt.datasets.source import Source


def clean(table: pd.DataFrame, *, ignore: str | None = None) -> pd.DataFrame:
    """Drop incomplete rows, and rows equal to an earlier one in every column but `ignore`."""
    table = table.dropna()
    return table.drop_duplicates([name for name in table.columns if name != ignore])


def to_dataset(
    source: Source,
    table: pd.DataFrame,
    *,
    positive: pd.Series,
    n_rows_read: int,
    is_test: NDArray[np.bool_] | None = None,
) -> Dataset:
    """Turn a cleaned table into a Dataset. `positive` marks the rows with label 1."""
    X = table.drop(columns=source.target).reset_index(drop=True)
    for name in source.categorical - {source.target}:
        # An ARFF may declare levels that no row has, and cleaning may remove a level's last row.
        used = np.bincount(X[name].cat.codes, minlength=len(X[name].cat.categories)) > 0
        if not used.all():
            X[name] = X[name].cat.remove_unused_categories()
    return Dataset(
        X,
        positive.to_numpy(dtype=np.int64),
        is_test=is_test,
        n_rows_full=source.n_rows_full,
        n_dropped=n_rows_read - len(table),
    )
