"""Comparing two models' runs on one split of one dataset, pair by pair."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from nsdt.records.record import Record
from nsdt.reports.runs import score_on_test
from nsdt.reports.statistics.intervals import (
    Interval,
    RowScores,
    relative_drop,
    row_interval,
    seed_interval,
)

Pair = tuple[Record, Record]


def pairing_key(run: Record) -> tuple[int | None, int, int | None]:
    """The fold, the seed and the noise pattern."""
    return run.fold, run.seed, run.noise.seed if run.noise else None


def pair_runs(first: Iterable[Record], second: Iterable[Record]) -> list[Pair]:
    """Match runs by fold, seed and noise pattern, and leave out those without a partner."""
    partners = {pairing_key(run): run for run in second}
    return [(run, partners[pairing_key(run)]) for run in first if pairing_key(run) in partners]


def pair_with_clean(clean: Iterable[Record], noisy: Iterable[Record]) -> list[Pair]:
    """Match each noisy run with the run without noise that has its fold and seed."""
    partners = {(run.fold, run.seed): run for run in clean}
    return [
        (partners[run.fold, run.seed], run) for run in noisy if (run.fold, run.seed) in partners
    ]


def _hits(run: Record) -> RowScores:
    assert run.test_hits is not None
    negative, positive = run.test_hits.unpack()
    return RowScores(negative.astype(np.float64), positive.astype(np.float64), run.fold)


def _drop(clean: Record, noisy: Record) -> RowScores:
    return relative_drop(_hits(clean), _hits(noisy))


def _with_hits(pairs: Iterable[Pair]) -> list[Pair]:
    return [(first, second) for first, second in pairs if first.test_hits and second.test_hits]


def _unbounded_if_one_seed(interval: Interval, runs: Iterable[Record]) -> Interval:
    """Several folds or patterns with a single seed still say nothing about the seeds' variance."""
    if len({run.seed for run in runs}) == 1:
        return replace(interval, radius=math.inf)
    return interval


def accuracy_difference(pairs: Iterable[Pair]) -> Interval | None:
    """The first runs' balanced accuracy minus the second runs', or None without a pair."""
    pairs = _with_hits(pairs)
    if not pairs:
        return None
    interval = row_interval([_hits(first) - _hits(second) for first, second in pairs])
    return _unbounded_if_one_seed(interval, (first for first, _ in pairs))


def drop_difference(first: Iterable[Pair], second: Iterable[Pair]) -> Interval | None:
    """The first model's relative drop under noise minus the second's, over their shared patterns.

    Each argument holds one model's (clean, noisy) runs.
    """
    partners = {pairing_key(noisy): (clean, noisy) for clean, noisy in _with_hits(second)}
    shared = [
        (clean, noisy) for clean, noisy in _with_hits(first) if pairing_key(noisy) in partners
    ]
    if not shared:
        return None
    interval = row_interval(
        [_drop(clean, noisy) - _drop(*partners[pairing_key(noisy)]) for clean, noisy in shared]
    )
    return _unbounded_if_one_seed(interval, (clean for clean, _ in shared))


def score_differences(pairs: Iterable[Pair], metric: str) -> list[float]:
    scores = [
        (score_on_test(first, metric), score_on_test(second, metric)) for first, second in pairs
    ]
    return [first - second for first, second in scores if first is not None and second is not None]


def metric_difference(pairs: Sequence[Pair], metric: str) -> Interval | None:
    """The first runs' test score minus the second runs', or None if no pair has the metric.

    Only balanced accuracy is recorded row by row. Other metrics get Nadeau and Bengio's corrected
    interval over the folds. Without folds the test rows' variance is unknown, and the radius is
    infinite.
    """
    if metric == "balanced_accuracy" and _with_hits(pairs):
        return accuracy_difference(pairs)
    differences = score_differences(pairs, metric)
    if not differences:
        return None
    interval = seed_interval(differences)
    runs = [first for first, _ in pairs]
    n_folds = len({run.fold for run in runs})
    if n_folds == 1:
        return replace(interval, radius=math.inf)
    # More seeds on the same folds do not reduce the second term.
    correction = 1 + len(differences) * runs[0].data.n_test / runs[0].data.n_train
    interval = replace(interval, radius=interval.radius * math.sqrt(correction))
    return _unbounded_if_one_seed(interval, runs)
