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
    X: pd.DataFrame  # float64 and category columns
    y: NDArray[np.int64]  # 0 or 1
    is_test: NDArray[np.bool_] | None = None  # the publisher's split, if there is one
    n_rows_full: int | None = None  # rows of the whole dataset, before cleaning
    generated: bool = False
    n_dropped: int = 0  # rows that cleaning removed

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
        """A hash of the names, cells, labels and given split; not of where they were read from."""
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
