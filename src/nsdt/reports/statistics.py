"""95% intervals, paired differences, verdicts, and tests of ranks.

docs/paper/verdicts.md states the rules. Ranks are tested as in Demšar (2006).
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import pdist, squareform
from scipy.special import ndtri, stdtrit
from scipy.stats import friedmanchisquare, wilcoxon

from nsdt.records.record import Record
from nsdt.reports.runs import FACTS, Pair, group_by, main_metric, measure
from nsdt.reports.table import MISSING, NOT_APPLICABLE, Blank, Cell, Number

QUANTILE = 0.975
# Folds share training rows, so their scores are correlated, and no unbiased estimate of that
# exists. This share of the test rows' variance stands in for it (scripts/simulate_intervals.py).
FOLD_ALLOWANCE = 0.5
MARGIN = 0.005  # a difference smaller than this does not matter
ALPHA = 0.05

HOLDS, FAILS, TIE, UNDECIDED = "holds", "does not hold", "tie", "undecided"
ONE_SEED, ONE_FOLD = "one seed", "one fold"

Verdict = str | Blank
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Interval:
    """A mean over `n_fits` fits, with its 95% interval. From one fit the radius is infinite."""

    estimate: float
    radius: float
    n_fits: int
    lacks_folds: bool = False  # the radius is infinite for want of a second fold

    @property
    def low(self) -> float:
        return self.estimate - self.radius

    @property
    def high(self) -> float:
        return self.estimate + self.radius

    def ends(
        self, digits: int, within: tuple[float, float] = (-math.inf, math.inf), signed: bool = False
    ) -> list[Cell]:
        """The cells Low and High of a table, clipped to the values that are possible."""
        if math.isinf(self.radius):
            return [NOT_APPLICABLE, NOT_APPLICABLE]
        ends = max(self.low, within[0]), min(self.high, within[1])
        return [Number(end, digits=digits, signed=signed) for end in ends]


@dataclass(frozen=True)
class RowScores:
    """One score for each test row of a fit, by class.

    With 1 for a correct row and 0 for a wrong one, `mean` is the balanced accuracy. Scores with
    the same `fold` are on the same rows, and can be subtracted.
    """

    negative: Floats
    positive: Floats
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


def _variance_of_mean(scores: Floats) -> float:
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
    # One more row of disagreement, as in Agresti and Min's interval, so that agreement on a few
    # dozen rows does not count as a tie.
    return float(variance + 1 / n_rows) / n_rows


def _row_variance(fits: Sequence[RowScores]) -> float:
    """The variance of the fits' mean that their spread does not show, since they share rows."""
    folds = group_by(fits, lambda fit: fit.fold).values()
    variance = 0.0
    for in_fold in folds:
        # The fits of one fold share test rows, and the folds share training rows.
        weight = (len(in_fold) > 1) + FOLD_ALLOWANCE * (len(folds) > 1)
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
        lacks_folds=any(interval.lacks_folds for interval in intervals),
    )


def _hits(run: Record) -> RowScores:
    assert run.test_hits is not None
    negative, positive = run.test_hits.unpack()
    return RowScores(negative.astype(np.float64), positive.astype(np.float64), run.fold)


def paired_values(
    pairs: Iterable[Pair], metric: str | None, clean: Mapping[str, Record] | None = None
) -> list[tuple[float, float]]:
    """The metric of both runs, for each pair that has it."""
    values = ((measure(a, metric, clean), measure(b, metric, clean)) for a, b in pairs)
    return [(first, second) for first, second in values if first is not None and second is not None]


def metric_difference(
    pairs: Sequence[Pair], metric: str | None = None, clean: Mapping[str, Record] | None = None
) -> Interval | None:
    """The first runs' metric minus the second runs', or None if no pair has it.

    The balanced accuracy of two classes, and its drop under noise, are compared row by row. Other
    scores get Nadeau and Bengio's corrected interval over the folds. Validity, size and time do
    not depend on the test rows, and get Student's interval.
    """
    pairs = [pair for pair in pairs if paired_values([pair], metric, clean)]
    if not pairs:
        return None
    runs = [first for first, _ in pairs]
    metric = metric or main_metric(runs[0])
    has_hits = all(first.test_hits and second.test_hits for first, second in pairs)

    def rows(run: Record) -> RowScores:
        if clean and metric == "noise_drop":
            return relative_drop(_hits(clean[run.key]), _hits(run))
        return _hits(run)

    interval = seed_interval([a - b for a, b in paired_values(pairs, metric, clean)])
    if has_hits and metric in ("balanced_accuracy", "noise_drop"):
        interval = row_interval([rows(first) - rows(second) for first, second in pairs])
    elif metric not in FACTS or metric == "noise_drop":
        # All folds share their validation rows, and one split has one set of test rows.
        if len({run.fold for run in runs}) == 1 or metric.startswith("val_"):
            return replace(interval, radius=math.inf, lacks_folds=True)
        # More seeds on the same folds do not reduce the second term.
        correction = 1 + len(pairs) * runs[0].data.n_test / runs[0].data.n_train
        interval = replace(interval, radius=interval.radius * math.sqrt(correction))
    # Several folds or noise patterns with a single seed say nothing about the seeds' variance.
    return interval if len({run.seed for run in runs}) > 1 else replace(interval, radius=math.inf)


def verdict(interval: Interval | Blank, bar: float, *, can_tie: bool = False) -> Verdict:
    """Judge the claim that a figure is above `bar`.

    >>> small = Interval(estimate=0.001, radius=0.003, n_fits=5)
    >>> verdict(small, 0.0), verdict(small, 0.0, can_tie=True), verdict(small, -MARGIN)
    ('undecided', 'tie', 'holds')
    """
    if isinstance(interval, Blank):
        return interval
    if math.isinf(interval.radius):
        return ONE_FOLD if interval.lacks_folds else ONE_SEED
    if interval.low > bar:
        return HOLDS
    if interval.high <= bar:
        return FAILS
    if can_tie and interval.low >= -MARGIN and interval.high <= MARGIN:
        return TIE
    return UNDECIDED


def better_or_worse(interval: Interval, direction: int, margin: float) -> Verdict:
    """Judge a difference, which is a gain if it has the sign of `direction`.

    >>> better_or_worse(Interval(estimate=-40, radius=10, n_fits=4), direction=-1, margin=0)
    'better'
    """
    if math.isinf(interval.radius):
        return verdict(interval, 0.0)
    if interval.low > 0 or interval.high < 0:
        return "better" if direction * interval.estimate > 0 else "worse"
    return TIE if -margin <= interval.low and interval.high <= margin else UNDECIDED


def joint_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    """Judge a claim that needs all of its parts to hold, apart from those that do not apply."""
    order = [FAILS, MISSING, ONE_SEED, ONE_FOLD, UNDECIDED, TIE, HOLDS, NOT_APPLICABLE]
    return min(verdicts, key=order.index)


def rank(scores: pd.DataFrame) -> pd.DataFrame:
    """Rank the models (columns) on each dataset, and sort them by mean rank. NaN ranks last.

    >>> rank(pd.DataFrame([{"a": 0.7, "b": 0.9, "c": np.nan, "d": 0.7}])).loc[0].to_dict()
    {'b': 1.0, 'a': 2.5, 'd': 2.5, 'c': 4.0}
    """
    ranks = scores.rank(axis=1, ascending=False, na_option="bottom")
    return ranks[ranks.mean().sort_values(kind="stable").index]


def holm(p_values: Floats) -> Floats:
    """Adjust p-values for their number, by Holm's step-down method.

    >>> holm(np.array([0.04, 0.01, 0.03])).round(2).tolist()
    [0.06, 0.03, 0.06]
    """
    order = np.argsort(p_values)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return adjusted.clip(max=1.0)


def friedman_p_value(scores: Floats) -> float:
    """The p-value of the hypothesis that no model differs. It needs three models."""
    ranks = rank(pd.DataFrame(scores)).to_numpy()
    if (ranks == ranks[0, 0]).all():  # all tie, and the statistic is 0 / 0
        return 1.0
    return float(friedmanchisquare(*ranks.T).pvalue)


def pairwise_p_values(scores: Floats) -> Floats:
    """Wilcoxon's signed-rank test of each pair, adjusted by Holm, as a (models, models) array."""
    # A failure loses by more than any two scores differ.
    known = scores[~np.isnan(scores)]
    scores = np.nan_to_num(scores, nan=known.min() - np.ptp(known) - 1)
    raw = pdist(scores.T, lambda a, b: wilcoxon(a - b).pvalue if (a != b).any() else 1.0)
    return np.asarray(squareform(holm(raw)) + np.eye(scores.shape[1]))


def undivided_spans(differs: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The first and last model of each longest run of neighbours in which no pair differs.

    These are the bars of a critical-difference diagram. The models come in order of rank.

    >>> differs = np.zeros((4, 4), dtype=bool)
    >>> differs[0, 2:] = differs[2:, 0] = True
    >>> undivided_spans(differs)
    [(0, 1), (1, 3)]
    """
    spans: list[tuple[int, int]] = []
    for first in range(len(differs)):
        last = first
        while last + 1 < len(differs) and not differs[first : last + 1, last + 1].any():
            last += 1
        if last > first and (not spans or last > spans[-1][1]):
            spans.append((first, last))
    return spans
