"""Each move against a new least-squares fit."""

from itertools import combinations, permutations

import numpy as np
import pytest

from nsdt.fitting.stepwise import Options, Stepwise

RIDGE = 0.5


def stepwise(outputs, gradient, hessian, ridge=RIDGE, **options):
    ones = np.ones(len(outputs), dtype=int)
    options = Options(outputs.copy(), 0.0 * ones, ones, 0 * ones, 0, 1, **options)
    return Stepwise(options, np.zeros_like(gradient), gradient, hessian, ridge)


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_each_move_gains_what_a_new_ridge_regression_gains(n_outputs):
    rng = np.random.default_rng(0)
    outputs, hessian = rng.random((6, 200)), rng.random((n_outputs, 200))
    gradient = rng.normal(size=hessian.shape)

    def solve(terms):
        design = np.vstack([np.ones(200), outputs[terms]])
        grams = (design * hessian[:, None]) @ design.T + np.diag([0, *[RIDGE] * len(terms)])
        moments = -gradient @ design.T
        weights = np.linalg.solve(grams, moments[..., None])[..., 0]
        return weights.T, (weights * moments).sum()

    def gain(terms):
        return pytest.approx(solve(terms)[1] - solve([0, 1, 2])[1], abs=1e-3)

    exchanges = [([0, 1], [3]), ([2], [4, 5]), ([1, 2], [3, 5]), ([3], [4, 5])]
    steps = stepwise(outputs, gradient, hessian, exchanges=exchanges)
    swaps, exchanged = steps.gains([0, 1, 2])
    assert exchanged.tolist() == [gain([2, 3]), gain([0, 1, 4, 5]), gain([0, 3, 5]), -np.inf]
    for removed, *kept in permutations([0, 1, 2]):
        assert swaps[removed, -1] == gain(kept)
        for added in (3, 4, 5):
            assert swaps[removed, added] == gain([*kept, added])
            assert swaps[-1, added] == gain([0, 1, 2, added])
    np.testing.assert_allclose(steps.weights([0, 4]), solve([0, 4])[0], atol=1e-4)


@pytest.mark.parametrize(
    ("options", "is_allowed"),
    [
        ({}, lambda pair: True),
        ({"conflicts": np.outer(*[np.arange(6) < 2] * 2)}, lambda pair: pair != (0, 1)),
        ({"is_limited": np.arange(6) < 2, "max_limited": 1}, lambda pair: pair != (0, 1)),
    ],
    ids=["free", "conflict", "limit"],
)
def test_it_ends_at_the_best_allowed_pair(options, is_allowed):
    rng = np.random.default_rng(0)
    outputs = rng.normal(size=(6, 200))
    outputs[5] += outputs[0] + outputs[1]  # the best alone, but not in the best pair
    y = 2 * outputs[0] + outputs[1] * 1.8 + rng.normal(size=200) / 10
    steps = stepwise(outputs, -y[None], np.ones((1, 200)), ridge=0, **options)
    assert steps.select([], 1) == [5]

    def error(pair):
        return np.linalg.lstsq(np.c_[np.ones(200), outputs[list(pair)].T], y)[1][0]

    best = min(filter(is_allowed, combinations(range(6), 2)), key=error)
    assert tuple(sorted(steps.select([], 2))) == best
