from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.stats import chi2

from nsdt.reports.statistics import (
    Interval,
    RowScores,
    friedman_p_value,
    joint_verdict,
    mean_interval,
    pairwise_p_values,
    relative_drop,
    row_interval,
    seed_interval,
    undivided_spans,
    verdict,
)
from nsdt.reports.table import MISSING
from scripts.simulate_intervals import PAIRS, Experiment

N_NEGATIVE, N_POSITIVE = 600, 150
N_ROWS = N_NEGATIVE + N_POSITIVE


def balanced(hits):
    return (hits[..., :N_NEGATIVE].mean(axis=-1) + hits[..., N_NEGATIVE:].mean(axis=-1)) / 2


def paired_scores(figure, first, second):
    """From two (seeds, rows) arrays of hits."""
    first, second = (
        [RowScores(seed[:N_NEGATIVE], seed[N_NEGATIVE:]) for seed in hits]
        for hits in (first, second)
    )
    return list(map(RowScores.__sub__ if figure == "difference" else relative_drop, first, second))


def simulated_hits(rng, n_seeds, skill, difficulty, row_sd, seed_sd, luck_sd):
    """One model's hits, and the accuracy it has over all seeds and all rows."""
    margin = skill - difficulty + row_sd * rng.normal(size=N_ROWS)
    margin = margin + seed_sd * rng.normal(size=(n_seeds, 1))
    margin = margin + luck_sd * rng.normal(size=(n_seeds, N_ROWS))
    truth = stats.norm.cdf(skill / np.sqrt(1 + row_sd**2 + seed_sd**2 + luck_sd**2))
    return (margin > 0).astype(float), truth


@pytest.mark.parametrize(
    ("n_seeds", "row_sd", "seed_sd", "luck_sd"),
    [
        pytest.param(5, 0.6, 0.0, 0.0, id="only the rows vary"),
        pytest.param(5, 0.0, 0.0, 0.6, id="only chance varies"),
        pytest.param(5, 0.1, 0.3, 0.1, id="the seeds vary most"),
        pytest.param(5, 0.5, 0.1, 0.3, id="all vary"),
        pytest.param(2, 0.1, 0.3, 0.1, id="two seeds"),
    ],
)
@pytest.mark.parametrize("figure", ["difference", "drop"])
def test_the_interval_covers_the_truth_95_times_in_100(figure, n_seeds, row_sd, seed_sd, luck_sd):
    rng, n_trials, n_covered = np.random.default_rng(0), 600, 0
    for _ in range(n_trials):
        difficulty = rng.normal(size=N_ROWS)
        (first, first_truth), (second, second_truth) = (
            simulated_hits(rng, n_seeds, skill, difficulty, row_sd, seed_sd, luck_sd)
            for skill in (1.0, 0.8)
        )
        truth = first_truth - second_truth
        if figure == "drop":
            truth /= first_truth
        interval = row_interval(paired_scores(figure, first, second))
        n_covered += interval.low <= truth <= interval.high
    assert 0.925 <= n_covered / n_trials <= 0.99  # the simulation's own standard error is 0.009


@pytest.mark.parametrize("figure", ["difference", "drop"])
def test_seeds_that_agree_leave_a_bootstrap_of_the_rows(figure):
    rng = np.random.default_rng(1)
    difficulty = rng.normal(size=N_ROWS)
    first, second = (simulated_hits(rng, 1, s, difficulty, 0.8, 0, 0)[0] for s in (1.0, 0.6))

    def measure(rows):
        a, b = balanced(first[0, rows]), balanced(second[0, rows])
        return a - b if figure == "difference" else (a - b) / a

    def resample():
        negative = rng.integers(0, N_NEGATIVE, N_NEGATIVE)
        return np.concatenate([negative, rng.integers(N_NEGATIVE, N_ROWS, N_POSITIVE)])

    bounds = np.quantile([measure(resample()) for _ in range(4000)], [0.025, 0.975])
    interval = row_interval(paired_scores(figure, first, second) * 2)
    assert interval.estimate == pytest.approx(measure(np.arange(N_ROWS)))
    assert [interval.low, interval.high] == pytest.approx(bounds, abs=0.004)


def test_without_rows_it_is_students_interval():
    shares = [0.9, 0.85, 0.97, 0.7]
    interval = seed_interval(shares)
    expected = stats.ttest_1samp(shares, 0).confidence_interval()
    assert (interval.low, interval.high) == pytest.approx(tuple(expected))


def test_agreement_on_a_few_rows_proves_no_equality():
    assert row_interval([RowScores(np.zeros(60), np.zeros(40))] * 5).low < -0.02
    assert row_interval([RowScores(np.zeros(6000), np.zeros(4000))] * 5).low > -0.001


def test_noise_on_folds_is_covered_where_students_interval_is_not():
    experiment = Experiment(*PAIRS["LDA, LDA without useless features"], noise=True, folds=True)
    ours, students = experiment.coverage(60)
    assert students < 0.9
    assert ours >= 0.95


def test_folds_of_a_real_learner_are_covered():
    experiment = Experiment(*PAIRS["LDA, nearest mean"], noise=False, folds=True)
    assert experiment.coverage(200)[0] >= 0.95


def test_folds_add_half_the_variance_of_their_rows():
    # Equal means, so Student's part is 0. A class of 100 rows has the variance 100/99 + 1/100.
    rows = np.tile([1.0, -1.0], 50)
    interval = row_interval([RowScores(rows, rows, fold) for fold in range(5)])
    variance_of_one_fold = (100 / 99 + 1 / 100) / 100 / 2
    assert interval.radius == pytest.approx(1.96 * (variance_of_one_fold / 5 / 2) ** 0.5, rel=1e-4)


def test_the_mean_of_independent_figures():
    both = mean_interval([Interval(0.1, 0.03, 5), Interval(0.3, 0.04, 5)])
    assert (both.estimate, both.radius, both.n_fits) == pytest.approx((0.2, 0.025, 10))


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0.001, 0.004, "holds"),  # small, but above the bar
        (-0.004, -0.001, "does not hold"),
        (-0.004, 0.004, "tie"),
        (-0.006, 0.001, "undecided"),
        (-0.001, 0.006, "undecided"),
    ],
)
def test_a_claim_that_one_model_beats_another(low, high, expected):
    interval = Interval((low + high) / 2, (high - low) / 2, 5)
    assert verdict(interval, 0.0, can_tie=True) == expected


def test_a_claim_of_several_parts_is_as_weak_as_its_weakest():
    order = ["does not hold", MISSING, "one seed", "undecided", "tie", "holds"]
    for start, weakest in enumerate(order):
        assert joint_verdict(reversed(order[start:])) == weakest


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
