"""A cleaned table with two classes, ready to be split."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError


@dataclass(frozen=True, eq=False)
class Dataset:
    """What a dataset's loader returns.

    Attributes
    ----------
    X : DataFrame of shape (n_rows, n_features)
        With float64 and category columns.
    y : ndarray of shape (n_rows,)
        The labels, 0 or 1.
    is_test : ndarray of shape (n_rows,), optional
        Marks the publisher's test rows. A dataset that has them is not split into folds.
    n_rows_full : int, optional
        The rows of the whole dataset before cleaning. With fewer, results are labelled a sample.
    generated : bool, default=False
        Whether results are labelled as generated data.
    n_dropped : int, default=0
        The rows that cleaning removed.

    Examples
    --------
    >>> Dataset(pd.DataFrame({"age": [31.0, 58.0]}), np.array([0, 1]), n_rows_full=10).partial
    True
    """

    X: pd.DataFrame
    y: NDArray[np.int64]
    is_test: NDArray[np.bool_] | None = None
    n_rows_full: int | None = None
    generated: bool = False
    n_dropped: int = 0

    def __post_init__(self) -> None:
        y = self.y
        if (
            not isinstance(y, np.ndarray)
            or y.shape != (len(self.X),)
            or not np.isin(y, (0, 1)).all()
        ):
            raise InputError(
                "a Dataset's y must be a NumPy array with a 0 or 1 for each row of X, "
                'as in (labels == "yes").to_numpy(dtype="int64")'
            )
        for name, dtype in self.X.dtypes.items():
            if dtype != "category" and dtype.kind not in "biuf":
                raise InputError(
                    f"a Dataset's column {name!r} has the type {dtype}; make it float64 or category"
                )

    @property
    def partial(self) -> bool:
        """Whether the source had fewer rows than the whole dataset."""
        return self.n_rows_full is not None and len(self.y) + self.n_dropped < self.n_rows_full

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the names, cells, labels and given split, wherever they were read from."""
        digest = hashlib.sha256()
        for name, column in self.X.items():
            if isinstance(column.dtype, pd.CategoricalDtype):
                levels = [str(level) for level in column.cat.categories]
                cells = column.cat.codes.to_numpy(dtype="<i4")
            else:
                levels, cells = None, column.to_numpy(dtype="<f8")
            digest.update(json.dumps([str(name), levels]).encode())
            digest.update(cells.tobytes())
        digest.update(self.y.astype(np.uint8).tobytes())
        if self.is_test is not None:
            digest.update(self.is_test.tobytes())
        return digest.hexdigest()[:16]
