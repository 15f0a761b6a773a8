"""95% confidence intervals for a figure that varies with the seed and with the rows sampled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

QUANTILE = 0.975
# Folds share training rows, so their scores are correlated, and no unbiased estimate of that
# exists. This share of the test rows' variance stands in for it (scripts/simulate_intervals.py).
FOLD_ALLOWANCE = 0.5


@dataclass(frozen=True)
class Interval:
    """A mean over `n_fits` fits, with its 95% interval. From one fit the radius is infinite."""

    estimate: float
    radius: float
    n_fits: int

    @property
    def low(self) -> float:
        return self.estimate - self.radius

    @property
    def high(self) -> float:
        return self.estimate + self.radius


@dataclass(frozen=True)
class RowScores:
    """One score for each test row of a fit, by class.

    With 1 for a correct row and 0 for a wrong one, `mean` is the balanced accuracy. Scores with
    the same `fold` are on the same rows, and can be subtracted.
    """

    negative: NDArray[np.float64]
    positive: NDArray[np.float64]
    fold: int | None = None

    @property
    def mean(self) -> float:
        return float(self.negative.mean() + self.positive.mean()) / 2

    def __sub__(self, other: "RowScores") -> "RowScores":
        return RowScores(self.negative - other.negative, self.positive - other.positive, self.fold)


def relative_drop(before: RowScores, after: RowScores) -> RowScores:
    """Row scores whose mean is (before − after) / before, by the delta method."""
    kept = after.mean / before.mean
    return RowScores(
        1 - kept + (kept * before.negative - after.negative) / before.mean,
        1 - kept + (kept * before.positive - after.positive) / before.mean,
        before.fold,
    )


def seed_interval(values: Sequence[float]) -> Interval:
    """Student's interval of the mean of independent values."""
    n_fits, radius = len(values), math.inf
    if n_fits > 1:
        radius = stdtrit(n_fits - 1, QUANTILE) * math.sqrt(np.var(values, ddof=1) / n_fits)
    return Interval(float(np.mean(values)), float(radius), n_fits)


def _variance_of_mean(scores: NDArray[np.float64]) -> float:
    """The part of the variance of a (fits, rows) mean that more fits would not reduce."""
    n_fits, n_rows = scores.shape
    if n_rows == 1:
        return 1.0
    by_row = scores.mean(axis=0)
    variance = by_row.var(ddof=1)
    if n_fits > 1:
        # What a row does in one fit only is already in the variance of the fits' means.
        residuals = scores - by_row - scores.mean(axis=1, keepdims=True) + scores.mean()
        interaction = (residuals**2).sum() / ((n_fits - 1) * (n_rows - 1))
        variance = max(variance - interaction / n_fits, 0.0)
    # One more row of disagreement, as in Agresti and Min's interval: two models that agree on a
    # few dozen rows are not thereby known to be equal.
    return float(variance + 1 / n_rows) / n_rows


def _row_variance(fits: Sequence[RowScores]) -> float:
    """The variance of the fits' mean that their spread does not show, since they share rows."""
    folds = list(dict.fromkeys(fit.fold for fit in fits))
    variance = 0.0
    for fold in folds:
        in_fold = [fit for fit in fits if fit.fold == fold]
        weight = 0.0
        if len(in_fold) > 1:  # the fits share test rows
            weight += 1.0
        if len(folds) > 1:  # the folds share training rows
            weight += FOLD_ALLOWANCE
        negative = _variance_of_mean(np.array([fit.negative for fit in in_fold]))
        positive = _variance_of_mean(np.array([fit.positive for fit in in_fold]))
        variance += weight * (len(in_fold) / len(fits)) ** 2 * (negative + positive) / 4
    return variance


def row_interval(fits: Sequence[RowScores]) -> Interval:
    """Student's interval over the fits, widened for the rows that they share.

    Each part keeps its own quantile. One pooled t with Satterthwaite's degrees of freedom would
    be too narrow when a few fits happen to agree.
    """
    over_fits = seed_interval([fit.mean for fit in fits])
    over_rows = ndtri(QUANTILE) * math.sqrt(_row_variance(fits))
    return Interval(over_fits.estimate, math.hypot(over_fits.radius, over_rows), len(fits))


def mean_interval(intervals: Sequence[Interval]) -> Interval:
    """The interval of the plain mean of independent figures, such as one from each dataset."""
    return Interval(
        estimate=float(np.mean([interval.estimate for interval in intervals])),
        radius=math.hypot(*(interval.radius for interval in intervals)) / len(intervals),
        n_fits=sum(interval.n_fits for interval in intervals),
    )
