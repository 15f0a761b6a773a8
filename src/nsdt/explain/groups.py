"""Parting rows by the values of a column."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.table.cells import cell_text, distinct_values, from_arrow
from nsdt.table.schema import learn_columns

N_BANDS = 5
MAX_VALUES = 12  # numbers or dates with more are cut into bands
MAX_LEVELS = 50

Group = tuple[str, NDArray[np.bool_]]


def groups_of(cells: pd.Series) -> Iterator[Group]:
    """Yield each group's name and rows, and last the rows without a value.

    >>> [(name, int(rows.sum())) for name, rows in groups_of(pd.Series(["b", "a", "b", None]))]
    [('a', 1), ('b', 2), ('(missing)', 1)]
    """
    cells = from_arrow(cells.rename("by"))
    is_ordered = cells.dtype.kind in "iufmM" and cells.notna().any()
    for name, rows in [
        *(_bands if is_ordered else _levels)(cells),
        ("(missing)", cells.isna().to_numpy()),
    ]:
        if rows.any():
            yield name, rows


def _bands(cells: pd.Series) -> Iterator[Group]:
    (column,) = learn_columns(cells.to_frame(), n_bins=N_BANDS)
    assert column.type == "numeric"
    values = column.read(cells)
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) <= MAX_VALUES:
        yield from ((column.format(value), values == value) for value in distinct)
        return
    edges, codes = list(map(column.format, column.edges)), column.encode(values)
    inner = (f"above {low}, up to {high}" for low, high in pairwise(edges))
    for code, name in enumerate([f"up to {edges[0]}", *inner, f"above {edges[-1]}"]):
        yield name, codes == code


def _levels(cells: pd.Series) -> Iterator[Group]:
    indices, values = distinct_values(cells)
    counts = np.bincount(indices[indices >= 0], minlength=len(values))
    commonest = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
    for name, index in sorted((cell_text(values[index]), index) for index in commonest):
        yield name, indices == index
    yield "(other)", (indices >= 0) & ~np.isin(indices, commonest)
