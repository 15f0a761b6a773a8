"""A cleaned table with its target, ready to be split."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.limits import MAX_CLASSES, check_limit
from nsdt.table.objectives import LOSSES, Objective, Task
from nsdt.table.rows import Rows
from nsdt.table.target import Target

TEST_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Dataset:
    """What a dataset's loader returns.

    Attributes
    ----------
    X : DataFrame of shape (n_rows, n_features)
        With float64 and category columns.
    y : ndarray of shape (n_rows,)
        The classes, numbered from 0, or the amounts.
    is_test : ndarray of shape (n_rows,), optional
        Marks the publisher's test rows. A dataset that has them is not split into folds.
    n_rows_full : int, optional
        The rows of the whole dataset before cleaning. With fewer, results are labelled a sample.
    generated : bool, default=False
        Whether results are labelled as generated data.
    n_dropped : int, default=0
        The rows that cleaning removed.
    task : {"binary", "multiclass", "regression"}, default="binary"
    loss : {"squared_error", "poisson", "gamma"}, default="squared_error"
        Of a regression: models minimize it, and it defines the deviance explained.
    exposure : ndarray of shape (n_rows,), optional
        Of a regression: the time or volume over which each `y` arose.
    source : str, optional
        Where the rows came from. Records keep it.
    sample_weight : ndarray of shape (n_rows,), optional
        Each row's weight in the fit and in the scores.
    groups : ndarray of shape (n_rows,), optional
        Rows with the same value, such as a customer's, stay in one part of a split.
    time : ndarray of shape (n_rows,), optional
        Dates or numbers. The latest fifth of the rows is the test set, unless `is_test` is given.
    class_names : tuple of str, optional
        What the numbers in `y` stand for. Table 9 shows them.

    Examples
    --------
    >>> Dataset(pd.DataFrame({"age": [31.0, 58.0]}), np.array([0, 1]), n_rows_full=10).partial
    True
    """

    X: pd.DataFrame
    y: NDArray[Any]
    is_test: NDArray[np.bool_] | None = None
    n_rows_full: int | None = None
    generated: bool = False
    n_dropped: int = 0
    task: Task = "binary"
    loss: str = "squared_error"
    exposure: NDArray[np.float64] | None = None
    source: str | None = None
    sample_weight: NDArray[np.float64] | None = None
    groups: NDArray[Any] | None = None
    time: NDArray[Any] | None = None
    class_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.task not in get_args(Task):
            raise InputError(f"the task must be {' or '.join(get_args(Task))}, not {self.task!r}")
        self._check_target()
        for name, dtype in self.X.dtypes.items():
            if dtype != "category" and dtype.kind not in "biuf":
                raise InputError(
                    f"a Dataset's column {name!r} has the type {dtype}; make it float64 or category"
                )
        if self.rows.time is not None and self.is_test is None:
            is_latest = self.rows.positions(np.random.default_rng(0)) < TEST_SHARE
            object.__setattr__(self, "is_test", is_latest)

    def _check_target(self) -> None:
        y = self.y
        is_array = isinstance(y, np.ndarray) and y.dtype.kind in "biuf"
        is_array = is_array and y.shape == (len(self.X),)
        if self.task == "regression":
            if self.loss not in LOSSES:
                raise InputError(f"the loss must be one of {', '.join(LOSSES)}, not {self.loss!r}")
            is_valid, wanted = is_array and not np.isnan(y).any(), "a number for each row of X"
        elif self.exposure is not None or self.loss != "squared_error":
            raise InputError(f"a loss and exposure need the task regression, not {self.task}")
        elif self.task == "binary":
            is_valid = is_array and bool(np.isin(y, (0, 1)).all())
            wanted = "a 0 or 1 for each row of X; for other targets, set its task"
        else:
            classes = np.unique(y).tolist() if is_array else []
            check_classes(len(classes))
            is_valid = len(classes) > 2 and classes == list(range(len(classes)))
            wanted = "a number for each row of X, of three or more classes from 0 without a gap"
        if not is_valid:
            raise InputError(f"a Dataset's y must be a NumPy array with {wanted}")

    @classmethod
    def of_rows(cls, rows: Rows, **fields: Any) -> "Dataset":
        """The inverse of `rows`."""
        labels = rows.target.labels
        return cls(
            rows.frame,
            rows.y.astype(np.int64) if labels else rows.amounts,
            task=rows.objective.task,
            loss="squared_error" if labels else rows.objective.name,
            class_names=tuple(map(str, labels)),
            **{key: getattr(rows, key) for key in ("exposure", "sample_weight", "groups", "time")},
            **fields,
        )

    @cached_property
    def rows(self) -> Rows:
        """The same rows as the type that fits and scores take, with rates in place of amounts."""
        if self.task == "regression":
            target = Target("the target", LOSSES[self.loss])
        else:
            target = Target.of_classes("the target", range(max(2, int(self.y.max()) + 1)))
        y = self.y.astype(np.int64) if target.labels else self.y
        extras = (self.sample_weight, self.exposure, self.groups, self.time)
        return Rows.check(self.X, target, y, *extras, name=target.name)

    @property
    def objective(self) -> Objective:
        return self.rows.objective

    @property
    def partial(self) -> bool:
        """Whether the source had fewer rows than the whole dataset."""
        return self.n_rows_full is not None and len(self.y) + self.n_dropped < self.n_rows_full

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the names, cells, target and given split, wherever they were read from."""
        digest = hashlib.sha256()
        for name, column in self.X.items():
            if isinstance(column.dtype, pd.CategoricalDtype):
                levels = [str(level) for level in column.cat.categories]
                cells = column.cat.codes.to_numpy(dtype="<i4")
            else:
                levels, cells = None, column.to_numpy(dtype="<f8")
            digest.update(json.dumps([str(name), levels]).encode())
            digest.update(cells.tobytes())
        if self.task == "regression":
            digest.update(self.loss.encode() + self.y.astype("<f8").tobytes())
        else:
            digest.update(self.y.astype(np.uint8).tobytes())
        if self.exposure is not None:
            digest.update(self.exposure.astype("<f8").tobytes())
        if self.is_test is not None:
            digest.update(self.is_test.tobytes())
        for name in ("sample_weight", "groups", "time"):
            if (values := getattr(self.rows, name)) is not None:
                digest.update(name.encode() + values.astype("<f8").tobytes())
        return digest.hexdigest()[:16]


def check_classes(n_classes: int) -> None:
    check_limit(n_classes, MAX_CLASSES, "classes", "merge some, or use the task regression")


def as_numbers(column: pd.Series) -> pd.Series:
    """Return a published column as float64, or raise ValueError."""
    numbers = column.astype(np.float64)
    if np.isinf(numbers).any():
        raise ValueError(f"{column.name!r} holds an infinite number")
    return numbers


def as_levels(column: pd.Series) -> pd.Categorical:
    """The levels that occur, as sorted text: 2, 2.0 and ' 2' are all '2'. Blank is missing."""
    cells = column.astype("category").array.remove_unused_categories()
    names = [f"{x:.15g}" if isinstance(x, float) else str(x).strip() for x in cells.categories]
    levels = pd.Index(sorted(set(names) - {""}), dtype="str")
    recode = levels.get_indexer([*names, ""])  # a missing cell has the code -1, the last entry
    return pd.Categorical.from_codes(recode[cells.codes], levels)
