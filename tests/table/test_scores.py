import numpy as np
import pytest
from sklearn import metrics

from nsdt.table.scores import score_binary


@pytest.mark.parametrize("threshold", [0.2, 0.5])
def test_scores_equal_scikit_learns_with_ties(threshold):
    rng = np.random.default_rng(0)
    probability = rng.integers(1, 10, 500) / 10
    y, predicted = rng.random(500) < probability**2, probability > threshold
    scores = score_binary(y, probability, threshold)
    assert scores.auc == pytest.approx(metrics.roc_auc_score(y, probability))
    assert scores.log_loss == pytest.approx(metrics.log_loss(y, probability))
    assert scores.brier == pytest.approx(metrics.brier_score_loss(y, probability))
    for name in ("balanced_accuracy", "accuracy", "precision", "recall"):
        expected = getattr(metrics, f"{name}_score")(y, predicted)
        assert getattr(scores, name) == pytest.approx(expected)


def test_undefined_scores_are_none():
    scores = score_binary(np.array([0, 0]), np.array([0.1, 0.2]))
    assert (scores.auc, scores.balanced_accuracy, scores.precision, scores.recall) == (None,) * 4
    assert scores.accuracy == 1


def test_a_certain_mistake_has_a_finite_loss():
    assert np.isfinite(score_binary(np.array([0, 1]), np.array([1.0, 0.0])).log_loss)
