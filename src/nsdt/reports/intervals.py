"""95% intervals for a figure that varies with the seed and with the sample of test rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

QUANTILE = 0.975


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float
    high: float
    n_seeds: int


def seed_interval(per_seed: Sequence[float], row_variance: float = 0.0) -> Interval:
    """Student's interval over the seeds, widened by a variance that all of them share.

    Each part keeps its own quantile. One pooled t with Satterthwaite's degrees of freedom would
    be too narrow when a few seeds happen to agree. With one seed, the seeds' part is unknown.
    """
    n_seeds, estimate = len(per_seed), float(np.mean(per_seed))
    squared_radius = ndtri(QUANTILE) ** 2 * row_variance
    if n_seeds > 1:
        squared_radius += stdtrit(n_seeds - 1, QUANTILE) ** 2 * np.var(per_seed, ddof=1) / n_seeds
    radius = math.sqrt(squared_radius)
    return Interval(estimate, estimate - radius, estimate + radius, n_seeds)


def _variance_of_mean(scores: NDArray[np.float64]) -> float:
    """The part of the variance of a (seeds, rows) mean that more seeds would not reduce."""
    n_seeds, n_rows = scores.shape
    if n_rows == 1:
        return 1.0
    by_row = scores.mean(axis=0)
    variance = by_row.var(ddof=1)
    if n_seeds > 1:
        # What a row does under one seed only is already in the spread of the seeds' means.
        residuals = scores - by_row - scores.mean(axis=1, keepdims=True) + scores.mean()
        interaction = (residuals**2).sum() / ((n_seeds - 1) * (n_rows - 1))
        variance = max(variance - interaction / n_seeds, 0.0)
    # One more row of disagreement, as in Agresti and Min's interval: two models that agree on a
    # few dozen rows are not thereby known to be equal.
    return float(variance + 1 / n_rows) / n_rows


def balanced_interval(scores: NDArray[np.float64], n_negative: int) -> Interval:
    """The interval of the mean of the two classes' mean scores.

    `scores` is (seeds, test rows), negative rows first. For a difference in balanced accuracy, a
    score is 1 where only the first model is right, −1 where only the second is, and else 0.
    """
    negative, positive = scores[:, :n_negative], scores[:, n_negative:]
    per_seed = (negative.mean(axis=1) + positive.mean(axis=1)) / 2
    row_variance = (_variance_of_mean(negative) + _variance_of_mean(positive)) / 4
    return seed_interval(per_seed.tolist(), row_variance)


def drop_scores(
    before: NDArray[np.float64], after: NDArray[np.float64], n_negative: int
) -> NDArray[np.float64]:
    """Row scores whose balanced mean is each seed's relative drop, by the delta method."""

    def balanced(hits: NDArray[np.float64]) -> NDArray[np.float64]:  # (seeds, 1)
        classes = np.split(hits, [n_negative], axis=1)
        return np.mean([part.mean(axis=1, keepdims=True) for part in classes], axis=0)

    kept = balanced(after) / balanced(before)
    return 1 - kept + (kept * before - after) / balanced(before)
