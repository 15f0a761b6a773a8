"""Learning the bins and levels of each column from training rows."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.limits import MAX_LEVELS
from nsdt.table.cells import MISSING_WORDS, CellFormat, SourceFormats, cell_text, distinct_values
from nsdt.table.column_types import has_email
from nsdt.table.columns import CategoricalColumn, Codes, Column, Floats, NumericColumn
from nsdt.table.levels import level_key
from nsdt.table.quantities import centred_first_year


def quantile_gaps(values: Floats, n_bins: int) -> list[tuple[float, float]]:
    """Return the neighbours to cut between in sorted values, for bins of about equal counts.

    A heavily repeated value takes one bin, and the other values share the other bins.

    >>> quantile_gaps(np.array([0.0] * 90 + [1, 2, 3, 4, 5, 6]), n_bins=3)
    [(0.0, 1.0), (3.0, 4.0)]
    """
    firsts = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]]))
    distinct, counts = values[firsts], np.diff(firsts, append=len(values))
    starts = range(1, len(distinct)) if len(distinct) <= n_bins else _bin_starts(counts, n_bins)
    return [(float(distinct[start - 1]), float(distinct[start])) for start in starts]


def _bin_starts(counts: NDArray[np.intp], n_bins: int) -> list[int]:
    heavy = np.zeros(len(counts), dtype=bool)
    while True:  # each heavy value taken out lowers the fair share of the others
        fair_share = counts[~heavy].sum() / (n_bins - heavy.sum())
        newly_heavy = ~heavy & (counts > fair_share)
        if not newly_heavy.any():
            break
        heavy |= newly_heavy
    filled = np.concatenate([[0], np.cumsum(np.minimum(counts, fair_share))])
    heavy_places = np.flatnonzero(heavy)

    starts = [0]
    for bins_left in range(n_bins, 1, -1):
        start = starts[-1]
        goal = filled[start] + (filled[-1] - filled[start]) / bins_left
        stop = int(np.searchsorted(filled, goal - 1e-6))
        next_heavy = heavy_places[heavy_places >= start]
        if next_heavy.size:
            stop = min(stop, max(int(next_heavy[0]), start + 1))
        if stop >= len(counts):
            break
        starts.append(stop)
    return starts[1:]


def equal_width_gaps(values: Floats, n_bins: int) -> list[tuple[float, float]]:
    """Return narrow ranges around the edges of equally wide bins, to round each edge within."""
    low, high = float(values.min()), float(values.max())
    width = high / n_bins - low / n_bins  # in this order it cannot overflow
    edges = [low + i * width for i in range(1, n_bins)] if width else []
    return [(edge - width / 1000, edge + width / 1000) for edge in edges]


def round_edge(below: float, above: float) -> float:
    """Return a short number that separates the two, so that a printed edge is the edge itself.

    It keeps clear of both, so that float32 and float64 copies of a value share a bin.

    >>> round_edge(0.3, 0.4), round_edge(1182.0, 1236.5), round_edge(2.0, 3.0)
    (0.35, 1200.0, 2.0)
    """
    if below.is_integer() and above == below + 1:
        return below
    middle, slack = below / 2 + above / 2, above / 4 - below / 4
    for digits in range(17):
        edge = float(f"{middle:.{digits}e}")
        if math.isfinite(edge) and abs(edge - middle) <= slack and below <= edge < above:
            return edge
    return below


MIN_SHARED_ROWS = 5  # a saved model or a page holds no extreme or level of fewer rows
BINNINGS = {"quantile": quantile_gaps, "equal_width": equal_width_gaps}


def learn_columns(
    frame: pd.DataFrame,
    *,
    n_bins: int = 1,
    binning: str = "quantile",
    special: Mapping[str, Sequence[float]] | None = None,
    min_level_rows: int = 1,
) -> tuple[Column, ...]:
    """Learn from columns that have their final types, as `training_frame` gives them.

    Numbers, dates and durations are numeric; text, booleans and categories are categorical.
    A numeric column's `special` values are left out of its bins and its range. An email address
    is never a level, unless the file reader kept its column for --categorical.
    """
    codes, formats = special or {}, SourceFormats.of(frame)
    columns: list[Column] = []
    for name, cells in frame.items():
        # An empty column has no type yet, and only a categorical one takes whatever comes later.
        if cells.dtype.kind in "iufmM" and cells.notna().any():
            column = _numeric_column(cells, n_bins, binning, tuple(codes.get(str(name), ())))
            columns.append(replace(column, cell_format=formats.get(name, column.cell_format)))
        else:
            columns.append(_categorical_column(cells, min_level_rows, keeps_emails=name in formats))
    return tuple(columns)


def encode(frame: pd.DataFrame, columns: Sequence[Column]) -> Codes:
    """Return the code of every cell, as (rows, columns)."""
    codes = np.empty((len(frame), len(columns)), dtype=np.uint8, order="F")
    for index, column in enumerate(columns):
        codes[:, index] = column.encode(column.read(frame[column.name]))
    return codes


def rows_to_learn_from(n_rows: int) -> int:
    """Return the fewest rows that a level, or missing values, need to get parameters."""
    return min(10, math.ceil(n_rows / 50))


def smoothed_means(codes: Codes, n_codes: int, targets: Floats, weight: Floats) -> Floats:
    """Return each bin's or level's mean of (n_outputs, n_rows) targets, as (n_outputs, n_codes)."""
    indices = codes.astype(np.intp)
    total = np.bincount(indices, weight, minlength=n_codes)
    sums = np.array([np.bincount(indices, weight * row, minlength=n_codes) for row in targets])
    smoothing = 20 * total.sum() / len(codes)  # 20 rows at the overall mean steady a rare level
    return (sums + smoothing * sums.sum(axis=1, keepdims=True) / total.sum()) / (total + smoothing)


def _numeric_column(
    cells: pd.Series, n_bins: int, binning: str, special: tuple[float, ...]
) -> NumericColumn:
    is_date = cells.dtype.kind == "M"
    values = NumericColumn(str(cells.name), (), 0, 0, is_date=is_date, special=special).read(cells)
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
        cell_format=CellFormat(first_year=centred_first_year(finite)) if is_date else CellFormat(),
        special=special,
    )


def _categorical_column(
    cells: pd.Series, min_level_rows: int, *, keeps_emails: bool
) -> CategoricalColumn:
    indices, values = distinct_values(cells)
    n_missing, *per_value = np.bincount(indices.astype(np.intp) + 1, minlength=len(values) + 1)
    counts: Counter[str] = Counter()
    for value, count in zip(values, per_value, strict=True):
        counts[cell_text(value)] += int(count)  # 1 and "1" are one level
    fewest = max(rows_to_learn_from(len(cells)), min_level_rows)
    common = sorted((-count, name) for name, count in counts.items() if count >= fewest)
    common = [level for level in common if keeps_emails or not has_email(level[1])]
    levels = sorted(name for _, name in common[:MAX_LEVELS])
    return CategoricalColumn(
        name=str(cells.name),
        levels=tuple(levels),
        usual=common[0][1] if common else None,
        missing_share=float(n_missing / len(cells)),
        other_share=(counts.total() - sum(counts[level] for level in levels)) / len(cells),
        not_missing=tuple(sorted(MISSING_WORDS & set(map(level_key, counts.keys() - levels)))),
    )
