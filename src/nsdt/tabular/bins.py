"""Where to cut a numeric feature. Bin i holds the values with edges[i-1] < x <= edges[i]."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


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
