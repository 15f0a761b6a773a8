"""Every check on the shape and the names of a table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.limits import MAX_COLUMNS, check_limit

if TYPE_CHECKING:  # loading a model does not wait for pandas
    import pandas as pd


def as_frame(X: Any) -> pd.DataFrame:
    """Return X as a frame with distinct text names. An array's columns become x0, x1, ..."""
    import pandas as pd

    if not isinstance(X, pd.DataFrame):
        array = _as_array(X)
        return pd.DataFrame(array, columns=[f"x{i}" for i in range(array.shape[1])], copy=False)
    names = [str(name) for name in X.columns.tolist()]
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"more than one column is named {quote_all(repeated)}; rename them")
    return X if names == X.columns.tolist() else X.set_axis(names, axis="columns")


def training_frame(X: Any) -> pd.DataFrame:
    frame = as_frame(X)
    if frame.shape[1] == 0:
        raise InputError(
            f"X has 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required."
        )
    if len(frame) == 0:
        raise InputError("X has no rows to learn from")
    check_limit(frame.shape[1], MAX_COLUMNS, "columns", "select the useful ones first")
    return frame


def matching_frame(X: Any, names: Sequence[str], owner: str = "the model") -> pd.DataFrame:
    """Return X as a frame that has these columns: by name for a frame, by place for an array."""
    import pandas as pd

    frame = as_frame(X)
    if not isinstance(X, pd.DataFrame):
        if frame.shape[1] != len(names):
            raise InputError(
                f"X has {frame.shape[1]} features, but {owner} is expecting "
                f"{len(names)} features as input"
            )
        return frame.set_axis(list(names), axis="columns")
    present = frame.columns.tolist()
    if not set(names).issubset(present):
        missing = [name for name in names if name not in frame.columns]
        unknown = [name for name in present if name not in names]
        instead = f", and has {quote_all(unknown)} that it does not know" if unknown else ""
        raise InputError(f"the table lacks {quote_all(missing)} that {owner} needs{instead}")
    return frame


def quote_all(values: Sequence[Any], most: int = 8) -> str:
    """
    >>> quote_all(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    shown = ", ".join(repr(value) for value in values[:most])
    return f"{shown} and {len(values) - most} more" if len(values) > most else shown


def _as_array(X: Any) -> NDArray[Any]:
    if hasattr(X, "toarray"):
        raise InputError("sparse input is not supported; pass X.toarray()")
    # As objects, the numbers in a list of mixed rows do not turn into text.
    array = np.asarray(X, dtype=object if isinstance(X, list) else None)
    if array.ndim != 2:
        raise InputError(
            f"X must have rows and columns, but has shape {array.shape}. Reshape your data "
            "with X.reshape(-1, 1) for one feature or X.reshape(1, -1) for one row"
        )
    return array
