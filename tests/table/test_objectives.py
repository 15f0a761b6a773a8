import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import (
    GammaRegressor,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
)

from nsdt.errors import InputError
from nsdt.fitting.glm import fit_weights
from nsdt.table.objectives import Gamma, Logistic, Poisson, Softmax, SquaredError
from tests.rules.hand_built import OBJECTIVES, draw_y

every_objective = pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda o: o.name)


@every_objective
def test_derivatives_match_finite_differences(objective):
    rng = np.random.default_rng(0)
    scores, step = rng.normal(size=(2, objective.n_outputs, 30))
    weight, targets = rng.uniform(0.5, 2, 30), objective.targets(draw_y(objective, scores, rng))
    above, below = scores + 1e-5 * step, scores - 1e-5 * step
    gradient, hessian = objective.gradient_and_hessian(scores, targets, weight)
    slope = (objective.loss(above, targets, weight) - objective.loss(below, targets, weight)) / 2e-5
    assert (gradient * step).sum() == pytest.approx(slope, rel=1e-6)

    means = objective.inverse_link(scores)  # where the Hessian equals its expectation
    change = [objective.gradient_and_hessian(s, means, weight)[0] for s in (above, below)]
    product = objective.hessian_product(scores, weight, hessian, step)
    assert product == pytest.approx((change[0] - change[1]) / 2e-5, abs=1e-4)


@pytest.mark.parametrize(
    ("objective", "peer"),
    [
        (Logistic(), LogisticRegression(C=np.inf, tol=1e-9)),
        (Softmax(4), LogisticRegression(C=np.inf, tol=1e-9, max_iter=500)),
        (SquaredError(), LinearRegression()),
        (Poisson(), PoissonRegressor(alpha=0, tol=1e-9)),
        (Gamma(), GammaRegressor(alpha=0, tol=1e-9)),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_fitted_weights_predict_as_scikit_learns_linear_model(objective, peer):
    rng = np.random.default_rng(1)
    outputs, weight = np.vstack([np.ones(500), rng.random((3, 500))]), rng.uniform(0.5, 2, 500)
    y = draw_y(objective, rng.normal(size=(objective.n_outputs, 4)) @ outputs, rng)
    start, settings = np.zeros((4, objective.n_outputs)), {"l2": 1e-6, "signs": [0] * 3}
    found = fit_weights(
        outputs, objective.targets(y), weight, start, objective=objective, **settings
    )
    peer.fit(outputs[1:].T, y, weight)
    expected = getattr(peer, "predict_proba", peer.predict)(outputs[1:].T)
    assert objective.predictions(found.T @ outputs) == pytest.approx(expected, abs=1e-3)


@every_objective
def test_predictions_are_finite_at_extreme_scores(objective):
    scores = np.zeros((objective.n_outputs, 2))
    scores[0] = -1e12, 1e12
    assert np.isfinite(objective.predictions(scores)).all()


@pytest.mark.parametrize(
    ("objective", "power"), [(SquaredError(), 0), (Poisson(), 1), (Gamma(), 2)]
)
def test_deviance_explained_is_scikit_learns(objective, power):
    rng = np.random.default_rng(2)
    scores, weight = rng.normal(size=(1, 200)), rng.uniform(0.1, 1, 200)
    y, predicted = draw_y(objective, scores, rng), objective.predictions(scores)
    found = objective.metrics(y, predicted, weight)
    expected = metrics.d2_tweedie_score(y, predicted, sample_weight=weight, power=power)
    assert found["deviance_explained"] == pytest.approx(expected)
    assert found["r2"] == pytest.approx(metrics.r2_score(y, predicted, sample_weight=weight))


def test_scores_of_many_classes_are_scikit_learns():
    rng, objective = np.random.default_rng(3), Softmax(3)
    scores = rng.normal(size=(3, 200))
    y, probabilities = draw_y(objective, scores, rng), objective.predictions(scores)
    predicted = probabilities.argmax(axis=1)
    assert objective.metrics(y, probabilities) == pytest.approx(
        {
            "n_rows": 200,
            "accuracy": metrics.accuracy_score(y, predicted),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
            "auc": metrics.roc_auc_score(y, probabilities, multi_class="ovr"),
            "log_loss": metrics.log_loss(y, probabilities),
        }
    )


@pytest.mark.parametrize(
    ("objective", "value", "cause"),
    [
        (Poisson(), -1, "negative in 1 of 2"),
        (Gamma(), 0, "above 0"),
        (SquaredError(), np.inf, "infinite"),
    ],
)
def test_an_amount_outside_the_loss_is_refused(objective, value, cause):
    with pytest.raises(InputError, match=cause):
        objective.check_amounts(np.array([1.0, value]), "y")


@pytest.mark.parametrize("objective", [Logistic(), Poisson(), Gamma()], ids=lambda o: o.name)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_link_is_finite_at_certain_predictions(objective, dtype):
    assert np.isfinite(objective.link(np.array([[0, 1]], dtype))).all()
