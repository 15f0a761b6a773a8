"""Breast Cancer Wisconsin (Diagnostic), as shipped with scikit-learn. 1 is benign, as there."""

from pathlib import Path

from sklearn.datasets import load_breast_cancer

from nsdt.datasets.dataset import Dataset


def load(data_dir: str | Path | None = None) -> Dataset:
    """Load scikit-learn's copy. `data_dir` is not used.

    >>> load().X.shape
    (569, 30)
    """
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    return Dataset(X, y.to_numpy(dtype="int64"))
