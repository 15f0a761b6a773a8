import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, huber, log_expit

from nsdt.fitting.glm import fit_weights
from nsdt.table.objectives import Logistic


@pytest.mark.parametrize("signs", [(0, 0, 0), (1, 1, 1), (-1, -1, 0)], ids=str)
def test_the_weights_are_those_that_a_general_optimizer_finds(signs):
    rng = np.random.default_rng(0)
    outputs = np.vstack([np.ones(500), rng.random((3, 500))])
    y = (rng.random(500) < expit(np.array([-1, 4, -2, 0.5]) @ outputs)).astype(float)
    weight = rng.uniform(0.5, 2, 500)

    def loss(weights):
        log_likelihood = log_expit((2 * y - 1) * (weights @ outputs))
        return -weight @ log_likelihood + 3 * huber(1, weights[1:]).sum()

    bounds = [{0: (None, None), 1: (0, None), -1: (None, 0)}[sign] for sign in (0, *signs)]
    expected = minimize(loss, np.zeros(4), bounds=bounds, tol=1e-12).x
    found = fit_weights(outputs, y, weight, np.zeros(4), objective=Logistic(), l2=3, signs=signs)
    np.testing.assert_allclose(found, expected, atol=1e-3)
