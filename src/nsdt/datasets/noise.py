"""The feature noise of the paper's robustness test (section 4.4)."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics.cluster import contingency_matrix

from nsdt.datasets.dataset import Dataset
from nsdt.errors import InputError
from nsdt.table.rows import Rows

_SPREAD = 0.15  # the noise's standard deviation, as a share of the feature's maximum
_PHIK_BINS = 10  # phi-k takes numbers in this many quantile bins


def add_noise(
    dataset: Dataset, *, seed: int, feature_share: float, cell_share: float
) -> tuple[Dataset, list[dict[str, Any]]]:
    """Add noise to random cells of random features. The target does not change.

    Parameters
    ----------
    dataset : Dataset
    seed : int
        Chooses the features, the cells and the noise.
    feature_share : float
        The share of features to pick: at least one feature, unless it is 0.
    cell_share : float
        The share of cells to pick in each of those features.

    Returns
    -------
    noisy : Dataset
    features : list of dict
        Each picked feature's `name`, and its association with the target `before` and `after`,
        which is None for a constant feature. The `measure` is "spearman" if the feature and the
        target both have an order, and otherwise "phik".

    Examples
    --------
    >>> clean = Dataset(pd.DataFrame({"x": [1.0, 2.0, 3.0, 4.0]}), np.array([0, 0, 1, 1]))
    >>> noisy, features = add_noise(clean, seed=0, feature_share=1.0, cell_share=0.5)
    >>> int((noisy.X["x"] != clean.X["x"]).sum())
    2
    """
    for key, share in {"feature_share": feature_share, "cell_share": cell_share}.items():
        if not isinstance(share, int | float) or not 0 <= share <= 1:
            raise InputError(f"{key} must be a number between 0 and 1, not {share!r}")
    rng = np.random.default_rng(seed)
    X = dataset.X.copy(deep=False)
    n_rows, n_features = X.shape
    n_noised = max(round(feature_share * n_features), 1) if feature_share > 0 else 0
    features = []
    for name in X.columns[np.sort(rng.permutation(n_features)[:n_noised])]:
        rows = rng.permutation(n_rows)[: round(cell_share * n_rows)]
        X[name] = _noised(X[name], rows, rng)
        is_ordered = X[name].dtype != "category" and dataset.task != "multiclass"
        measure, association = ("spearman", _spearman) if is_ordered else ("phik", _phik)
        before, after = (association(frame[name], dataset.rows) for frame in (dataset.X, X))
        features.append({"name": str(name), "measure": measure, "before": before, "after": after})
    return replace(dataset, X=X), features


def _noised(column: pd.Series, rows: NDArray[np.intp], rng: np.random.Generator) -> pd.Series:
    """Shift the numbers of these rows by about the column's maximum, or redraw their levels."""
    if column.dtype != "category":
        column = column.astype(np.float64)
        column.iloc[rows] += column.max() * rng.normal(1, _SPREAD, len(rows))
    elif n_levels := len(column.cat.categories):
        column = column.copy()
        column.iloc[rows] = column.cat.categories[rng.integers(n_levels, size=len(rows))]
    return column


def _spearman(column: pd.Series, rows: Rows) -> float | None:
    known = column.notna().to_numpy()
    if column.nunique() < 2 or np.ptp(rows.y[known]) == 0:
        return None
    return float(np.corrcoef(column[known].rank(), pd.Series(rows.y[known]).rank())[0, 1])


def _phik(column: pd.Series, rows: Rows) -> float | None:
    known = column.notna().to_numpy()
    cells = column[known]
    codes = cells.cat.codes if cells.dtype == "category" else _quantile_bins(cells)
    y = rows.y[known] if rows.target.labels else _quantile_bins(pd.Series(rows.y[known]))
    counts = contingency_matrix(codes, y)  # (levels, classes)
    return _phik_of_counts(tuple(map(tuple, counts))) if min(counts.shape) > 1 else None


def _quantile_bins(numbers: pd.Series) -> pd.Series:
    """Equal numbers share a bin."""
    return np.ceil(numbers.rank(pct=True) * _PHIK_BINS).astype(int)


@lru_cache(maxsize=4096)  # it is slow, and every model of a sweep meets the same patterns
def _phik_of_counts(counts: tuple[tuple[int, ...], ...]) -> float:
    from phik.phik import phik_from_hist2d

    return float(phik_from_hist2d(np.array(counts)))
