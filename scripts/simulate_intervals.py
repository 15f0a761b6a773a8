"""How often the report's 95% intervals cover the truth: `python scripts/simulate_intervals.py`.

Each trial generates a dataset, fits two real classifiers as the published runs do, and builds the
interval of their difference. The truth is their mean difference on fresh rows, over all trials.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from nsdt.reports.statistics import RowScores, relative_drop, row_interval, seed_interval

N_FOLDS, N_PATTERNS = 5, 20
N_ROWS, N_FEATURES = 1500, 12
N_NOISED_FEATURES = 4
# The positive class's mean. The features matter unequally, and the last six not at all.
POSITIVE_MEAN = np.array([0.9, 0.6, 0.5, 0.4, 0.3, 0.2, 0, 0, 0, 0, 0, 0])
# Every fourth row is positive, so folds of consecutive rows are stratified.
IS_POSITIVE = np.arange(N_ROWS) % 4 == 0
FOLD_OF_ROW = np.arange(N_ROWS) // (N_ROWS // N_FOLDS)

Rows = NDArray[np.float64]
Labels = NDArray[np.bool_]
Predict = Callable[[Rows], Labels]
Learner = Callable[[Rows, Labels, np.random.Generator], Predict]


def linear(
    X: Rows, y: Labels, rng: np.random.Generator, n_features: int = N_FEATURES, whiten: bool = True
) -> Predict:
    """Linear discriminant analysis, or without `whiten` the nearest class mean."""
    X = X[:, :n_features]
    negative, positive = X[~y].mean(axis=0), X[y].mean(axis=0)
    weights = positive - negative
    if whiten:
        centred = X - np.where(y[:, None], positive, negative)
        weights = np.linalg.solve(centred.T @ centred, weights)
    threshold = weights @ (negative + positive) / 2
    return lambda rows: rows[:, :n_features] @ weights > threshold


def tree(X: Rows, y: Labels, rng: np.random.Generator, n_leaves: int) -> Predict:
    """A tree with random splits, so that the seed matters."""
    model = DecisionTreeClassifier(
        splitter="random", max_leaf_nodes=n_leaves, random_state=int(rng.integers(2**31))
    )
    with config_context(skip_parameter_validation=True):  # the checks take longer than the fit
        model.fit(X.astype(np.float32), y, np.where(y, 3.0, 1.0), check_input=False)
    return lambda rows: model.predict(rows.astype(np.float32), check_input=False)


PAIRS: dict[str, tuple[Learner, Learner]] = {
    "LDA, nearest mean": (linear, partial(linear, whiten=False)),
    "LDA, LDA without useless features": (linear, partial(linear, n_features=6)),
    "LDA, tree": (linear, partial(tree, n_leaves=16)),
    "small tree, large tree": (partial(tree, n_leaves=16), partial(tree, n_leaves=64)),
}


def generate(rng: np.random.Generator) -> Rows:
    return rng.normal(size=(N_ROWS, N_FEATURES)) + np.outer(IS_POSITIVE, POSITIVE_MEAN)


def add_noise(X: Rows, features: NDArray[np.int64], rng: np.random.Generator) -> Rows:
    """The paper's noise: half of the features' cells rise by about the feature's maximum."""
    shape, maximum = (N_ROWS, len(features)), 3.5
    noisy = X.copy()
    noisy[:, features] += rng.normal(maximum, 0.15 * maximum, shape) * (rng.random(shape) < 0.5)
    return noisy


def hits(predict: Predict, X: Rows, y: Labels, fold: int | None) -> RowScores:
    correct = (predict(X) == y).astype(np.float64)
    return RowScores(correct[~y], correct[y], fold)


@dataclass(frozen=True)
class Experiment:
    """Two learners, compared in accuracy or in their drop under noise."""

    first: Learner
    second: Learner
    noise: bool
    folds: bool  # otherwise one given split, whose training rows are the same in every trial

    def trial(self, rng: np.random.Generator) -> tuple[list[RowScores], float]:
        """Return the paired scores on the test rows, and their mean on fresh rows."""
        X, fresh = generate(rng), generate(rng)
        if not self.folds:
            is_train = FOLD_OF_ROW != 0
            X[is_train] = generate(np.random.default_rng(0))[is_train]
        fits = [self._fit(X, fresh, seed, rng) for seed in range(N_FOLDS)]
        if self.noise:
            clean, fits = fits, []
            for pattern in range(N_PATTERNS):
                seed = pattern % N_FOLDS
                features = rng.permutation(N_FEATURES)[:N_NOISED_FEATURES]
                noisy_rows = add_noise(X, features, rng), add_noise(fresh, features, rng)
                noisy = self._fit(*noisy_rows, seed, rng)
                fits.append(list(map(relative_drop, clean[seed], noisy)))
        on_test_rows = [first - second for first, _, second, _ in fits]
        on_fresh_rows = [(first - second).mean for _, first, _, second in fits]
        return on_test_rows, float(np.mean(on_fresh_rows))

    def _fit(self, X: Rows, fresh: Rows, seed: int, rng: np.random.Generator) -> list[RowScores]:
        """Each learner's hits on the test rows, then on the fresh rows."""
        fold = seed if self.folds else None
        is_test = np.equal(FOLD_OF_ROW, fold or 0)
        scores = []
        for learner in (self.first, self.second):
            predict = learner(X[~is_test], IS_POSITIVE[~is_test], rng)
            scores.append(hits(predict, X[is_test], IS_POSITIVE[is_test], fold))
            scores.append(hits(predict, fresh, IS_POSITIVE, fold))
        return scores

    def coverage(self, n_trials: int) -> tuple[float, float]:
        """The coverage of the report's interval, and of Student's over the fits alone."""
        rng = np.random.default_rng(1)
        trials = [self.trial(rng) for _ in range(n_trials)]
        truth = np.mean([on_fresh_rows for _, on_fresh_rows in trials])
        ours = [row_interval(scores) for scores, _ in trials]
        students = [seed_interval([fit.mean for fit in scores]) for scores, _ in trials]
        return (
            float(np.mean([interval.low <= truth <= interval.high for interval in ours])),
            float(np.mean([interval.low <= truth <= interval.high for interval in students])),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000, help="a fifth as many with noise")
    n_trials = parser.parse_args().trials
    print("| figure | split | models | trials | coverage | Student's alone |\n" + "|---" * 6 + "|")
    for noise, folds in [(False, True), (True, True), (False, False), (True, False)]:
        for name, pair in PAIRS.items():
            if name == "small tree, large tree" and not folds:
                continue  # the slowest pair; the other tree already makes the seed matter
            n = n_trials // 5 if noise else n_trials
            ours, students = Experiment(*pair, noise, folds).coverage(n)
            design = f"{'drop' if noise else 'accuracy'} | {'folds' if folds else 'given'}"
            print(f"| {design} | {name} | {n} | {ours:.1%} | {students:.1%} |", flush=True)


if __name__ == "__main__":
    main()
