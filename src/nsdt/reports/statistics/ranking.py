"""Which of several models differ over many datasets: Friedman's test, then pairs (Demšar 2006)."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.stats import friedmanchisquare, rankdata, wilcoxon

ALPHA = 0.05

Floats = NDArray[np.float64]


def rank(scores: Floats) -> Floats:
    """Rank the models on each dataset of a (datasets, models) array. NaN, a failure, is last.

    >>> rank(np.array([[0.7, 0.9, np.nan, 0.7]])).tolist()
    [[2.5, 1.0, 4.0, 2.5]]
    """
    return np.asarray(rankdata(np.nan_to_num(-scores, nan=np.inf), axis=1), dtype=np.float64)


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
    ranks = rank(scores)
    if (ranks == ranks[0, 0]).all():  # all tie, and the statistic is 0 / 0
        return 1.0
    return float(friedmanchisquare(*ranks.T).pvalue)


def pairwise_p_values(scores: Floats) -> Floats:
    """Wilcoxon's signed-rank test of each pair, adjusted by Holm, as a (models, models) array."""
    # A failure loses by more than any two scores differ.
    known = scores[~np.isnan(scores)]
    scores = np.nan_to_num(scores, nan=known.min() - np.ptp(known) - 1)
    pairs = list(combinations(range(scores.shape[1]), 2))
    differences = [scores[:, i] - scores[:, j] for i, j in pairs]
    raw = np.array([wilcoxon(each).pvalue if each.any() else 1.0 for each in differences])
    p_values = np.ones((scores.shape[1],) * 2)
    for (i, j), adjusted in zip(pairs, holm(raw), strict=True):
        p_values[i, j] = p_values[j, i] = adjusted
    return p_values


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
