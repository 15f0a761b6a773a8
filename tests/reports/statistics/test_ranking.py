from itertools import product

import numpy as np
import pytest
from scipy.stats import chi2

from nsdt.reports.statistics.ranking import friedman_p_value, pairwise_p_values, undivided_spans


def test_friedman_follows_demsars_formula():
    scores = np.random.default_rng(0).random((14, 4)) + [0, 0.1, 0.2, 0.5]  # noqa: RUF005
    mean_ranks = (scores.argsort(axis=1).argsort(axis=1) + 1).mean(axis=0)
    statistic = 12 * 14 / (4 * 5) * ((mean_ranks**2).sum() - 4 * 5**2 / 4)
    assert friedman_p_value(scores) == pytest.approx(chi2.sf(statistic, 3))
    assert friedman_p_value(np.ones((14, 4))) == 1


def test_pairs_get_the_exact_p_value_times_holms_factor():
    base = np.linspace(0.5, 0.9, 8)
    scores = np.column_stack([base, base + np.arange(1, 9) / 100, base])
    # The second wins all 8 tables: 2 of the 256 patterns of signs are as extreme.
    expected = [[1, 3 * 2 / 256, 1], [3 * 2 / 256, 1, 3 * 2 / 256], [1, 3 * 2 / 256, 1]]
    np.testing.assert_allclose(pairwise_p_values(scores), expected)


def test_a_failure_counts_as_the_largest_loss():
    scores = np.column_stack([np.full(6, 0.5), 0.5 + np.arange(1, 7) / 100])
    failed, lost = scores.copy(), scores.copy()
    failed[0, 1], lost[0, 1] = np.nan, 0.0
    assert pairwise_p_values(failed)[0, 1] == pairwise_p_values(lost)[0, 1] > 0.05
    assert pairwise_p_values(scores)[0, 1] < 0.05


def test_bars_are_the_longest_runs_without_a_difference():
    for flags in product([False, True], repeat=6):
        differs = np.zeros((4, 4), dtype=bool)
        differs[np.triu_indices(4, 1)] = flags
        differs |= differs.T
        runs = [(a, b) for a in range(4) for b in range(a + 1, 4)]
        runs = [(a, b) for a, b in runs if not differs[a : b + 1, a : b + 1].any()]
        longest = [(a, b) for a, b in runs if sum(c <= a and b <= d for c, d in runs) == 1]
        assert undivided_spans(differs) == longest
