"""Turning what a caller passes as X into a pandas frame, and checking its shape and names."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import narwhals
import numpy as np
import pandas as pd
import pyarrow as pa

from nsdt.errors import InputError, quote_all
from nsdt.table.cells import tidy


def named_frame(X: Any) -> pd.DataFrame | None:
    """Return X as a pandas frame if it names its columns, and None if it is an array.

    pandas, Polars and Arrow tables, a dict of columns, a dict that is one row and a list of such
    dicts all name their columns.
    """
    if isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, np.ndarray):
        return None
    if hasattr(X, "toarray"):
        raise InputError("sparse input is not supported; pass X.toarray()")
    if isinstance(X, Mapping):
        return _dict_frame(X)
    if isinstance(X, list):
        return pd.DataFrame(X) if X and all(isinstance(row, Mapping) for row in X) else None

    if isinstance(X, pa.RecordBatch):  # narwhals does not take it
        X = pa.Table.from_batches([X])
    table = narwhals.from_native(X, pass_through=True)
    if isinstance(table, narwhals.LazyFrame):
        table = table.collect()
    if isinstance(table, narwhals.DataFrame):
        # Nothing is copied here. Each column is converted when it is read, if it ever is.
        return _to_arrow(table).to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
    return None


def as_frame(X: Any) -> pd.DataFrame:
    """Return X as a frame with distinct text names. An array's columns become x0, x1, ..."""
    frame = named_frame(X)
    if frame is None:
        return _array_frame(X)
    given = frame.columns.tolist()
    names = list(map(str, given))
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"more than one column is named {quote_all(repeated)}; rename them")
    return frame if names == given else frame.set_axis(names, axis="columns")


def matching_frame(
    X: Any, names: Sequence[str], owner: str = "the model", needed: Collection[str] | None = None
) -> pd.DataFrame:
    """Return X as a frame whose columns have the names that `owner` was fitted with.

    An array must have all the columns, in order. A table with names must have the `needed` ones,
    which are all by default. A pandas Series that is indexed by these names is one row.
    """
    frame = named_frame(_series_as_rows(X, names))
    if frame is None:
        frame = _array_frame(X)
        if frame.shape[1] != len(names):
            raise InputError(
                f"X has {frame.shape[1]} features, but {owner} is expecting "
                f"{len(names)} features as input"
            )
        return frame.set_axis(list(names), axis="columns")
    frame = as_frame(frame)
    if set(frame.columns.tolist()).issuperset(names):
        return frame
    frame = frame.rename(columns=_respaced(frame.columns.tolist(), names))
    absent = [name for name in (names if needed is None else needed) if name not in frame.columns]
    if absent:
        unknown = [name for name in frame.columns.tolist() if name not in names]
        instead = f", and has {quote_all(unknown)} that it does not know" if unknown else ""
        raise InputError(f"the table lacks {quote_all(absent)} that {owner} needs{instead}")
    return frame


def _respaced(present: list[str], names: Sequence[str]) -> dict[str, str]:
    """Map each unknown name to the absent one that it equals but for its spacing, if only one."""
    unknown, absent = defaultdict(list), defaultdict(list)
    for name in set(present) - set(names):
        unknown[tidy(name)].append(name)
    for name in set(names) - set(present):
        absent[tidy(name)].append(name)
    pairs = [unknown[key] + absent[key] for key in unknown.keys() & absent.keys()]
    return {pair[0]: pair[1] for pair in pairs if len(pair) == 2}


def _series_as_rows(X: Any, names: Sequence[str]) -> Any:
    """Return a Series, or a list of them, as a frame if its index names the columns."""
    # Numbers in an index do not count, since a Series that is one column has those too.
    if isinstance(X, pd.Series) and not set(names).isdisjoint(X.index):
        return X.to_frame().T.infer_objects()
    if (
        isinstance(X, list)
        and X
        and all(isinstance(row, pd.Series) and set(names).issubset(row.index) for row in X)
    ):
        return pd.DataFrame(X)
    return X


def _dict_frame(X: Mapping[Any, Any]) -> pd.DataFrame:
    rule = "a dict must hold one row, or equally long columns"
    lists = [name for name, value in X.items() if pd.api.types.is_list_like(value)]
    if 0 < len(lists) < len(X):  # pandas would repeat the row once for each item of the list
        raise InputError(
            f"{rule}, but has lists only in {quote_all(lists)}; if it is one row, pass [row]"
        )
    try:
        return pd.DataFrame(X if lists else [X])
    except ValueError as error:
        raise InputError(f"{rule} ({error})") from None


def _to_arrow(table: "narwhals.DataFrame[Any]") -> pa.Table:
    """Arrow lacks the 128-bit integers of Polars. They become 64-bit ones, or else text."""
    for name, dtype in table.schema.items():
        if dtype in (narwhals.Int128, narwhals.UInt128):
            cells = table[name]
            fits = (cells.cast(narwhals.Float64).abs() < 2.0**63).all()
            table = table.with_columns(cells.cast(narwhals.Int64 if fits else narwhals.String))
    return table.to_arrow()


def _array_frame(X: Any) -> pd.DataFrame:
    # As objects, the numbers in a list of mixed rows do not turn into text.
    array = np.asarray(X, dtype=object if isinstance(X, list) else None)
    if array.ndim == 1 and hasattr(X, "to_frame"):
        raise InputError(
            "X must have rows and columns, but is a Series; pass X.to_frame() for one feature, or "
            "a dict of each column's name and value for one row"
        )
    if array.ndim != 2:
        raise InputError(
            f"X must have rows and columns, but has shape {array.shape}. Reshape your data "
            "with X.reshape(-1, 1) for one feature, or pass [X] for one row"
        )
    return pd.DataFrame(array, columns=[f"x{i}" for i in range(array.shape[1])], copy=False)
