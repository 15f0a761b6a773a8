import numpy as np
import pytest
from scipy import stats

from nsdt.reports.statistics.intervals import (
    Interval,
    RowScores,
    mean_interval,
    relative_drop,
    row_interval,
    seed_interval,
)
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
