"""Learning each column's type, bins and levels from training rows."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from nsdt.limits import MAX_LEVELS
from nsdt.tabular.bins import equal_width_gaps, quantile_gaps, round_edge
from nsdt.tabular.cell_format import MISSING_WORDS
from nsdt.tabular.cells import cell_text, distinct_values
from nsdt.tabular.columns import CategoricalColumn, Codes, Column, NumericColumn
from nsdt.tabular.levels import level_key

BINNINGS = {"quantile": quantile_gaps, "equal_width": equal_width_gaps}


def learn_columns(
    frame: pd.DataFrame,
    *,
    n_bins: int = 1,
    binning: str = "quantile",
    special: Mapping[str, Sequence[float]] | None = None,
) -> tuple[Column, ...]:
    """Learn from columns that have their final types, as `training_frame` gives them.

    Numbers, dates and durations are numeric; text, booleans and categories are categorical.
    A numeric column's `special` values are left out of its bins and its range.
    """
    codes = special or {}
    return tuple(
        _learn_column(cells, n_bins, binning, codes.get(str(name), ()))
        for name, cells in frame.items()
    )


def encode(frame: pd.DataFrame, columns: Sequence[Column]) -> Codes:
    """Return the code of every cell, as (rows, columns)."""
    codes = np.empty((len(frame), len(columns)), dtype=np.uint8, order="F")
    for index, column in enumerate(columns):
        codes[:, index] = column.encode(column.read(frame[column.name]))
    return codes


def rows_to_learn_from(n_rows: int) -> int:
    """Return the fewest rows that a level, or missing values, need to get parameters."""
    return min(10, math.ceil(n_rows / 50))


def _learn_column(cells: pd.Series, n_bins: int, binning: str, special: Sequence[float]) -> Column:
    # An empty column has no type yet, and only a categorical one takes whatever comes later.
    if cells.dtype.kind in "iufmM" and cells.notna().any():
        return _numeric_column(cells, cells.dtype.kind == "M", n_bins, binning, special)
    return _categorical_column(cells)


def _numeric_column(
    cells: pd.Series, is_date: bool, n_bins: int, binning: str, special: Sequence[float]
) -> NumericColumn:
    values = NumericColumn(str(cells.name), (), 0, 0, is_date=is_date).read(cells)
    finite = np.sort(values[np.isfinite(values) & ~np.isin(values, special)])
    finite = finite if finite.size else np.zeros(1)
    gaps = BINNINGS[binning](finite, n_bins) if n_bins > 1 else []
    edges = {below if is_date else round_edge(below, above) for below, above in gaps}
    below, above = (float(finite[int(share * len(finite))]) for share in (0.49, 0.51))
    return NumericColumn(
        name=str(cells.name),
        edges=tuple(sorted(edge for edge in edges if math.isfinite(edge))),
        low=float(finite[0]),
        high=float(finite[-1]),
        usual=below if is_date else round_edge(below, above),
        missing_share=float(np.isnan(values).mean()),
        is_date=is_date,
        special=tuple(special),
    )


def _categorical_column(cells: pd.Series) -> CategoricalColumn:
    indices, values = distinct_values(cells)
    n_missing, *per_value = np.bincount(indices.astype(np.intp) + 1, minlength=len(values) + 1)
    counts: Counter[str] = Counter()
    for value, count in zip(values, per_value, strict=True):
        counts[cell_text(value)] += int(count)  # 1 and "1" are one level
    fewest = rows_to_learn_from(len(cells))
    common = sorted((-count, name) for name, count in counts.items() if count >= fewest)
    levels = sorted(name for _, name in common[:MAX_LEVELS])
    return CategoricalColumn(
        name=str(cells.name),
        levels=tuple(levels),
        usual=common[0][1] if common else None,
        missing_share=float(n_missing / len(cells)),
        other_share=(counts.total() - sum(counts[level] for level in levels)) / len(cells),
        not_missing=tuple(sorted(MISSING_WORDS & set(map(level_key, counts.keys() - levels)))),
    )
