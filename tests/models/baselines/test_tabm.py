import numpy as np
import pytest
import torch

from nsdt.models.baselines.tabm import TabMClassifier, TabMRegressor

X = np.random.default_rng(0).normal(size=(120, 2))
SMALL = {"n_members": 3, "d_block": 8, "max_epochs": 1, "random_state": 0}


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_probabilities_are_the_mean_of_the_members(n_classes):
    model = TabMClassifier(**SMALL).fit(X, np.arange(120) % n_classes)
    seen = []
    model.network_.ensemble.register_forward_hook(lambda _, __, scores: seen.append(scores))
    predicted = model.predict_proba(X[:16])
    (scores,) = seen  # (rows, members, outputs)
    assert scores.std(dim=1).min() > 1e-4
    if n_classes == 2:
        scores = torch.cat([torch.zeros_like(scores), scores], dim=2)
    np.testing.assert_allclose(predicted, scores.softmax(dim=2).mean(dim=1), atol=1e-6)


def test_each_member_learns_on_its_own():
    settings = SMALL | {"d_block": 32, "max_epochs": 8, "learning_rate": 0.01, "dropout": 0.0}
    model = TabMRegressor(**settings).fit(X, X[:, 0])
    seen = []
    model.network_.ensemble.register_forward_hook(lambda _, __, scores: seen.append(scores))
    model.predict(X[:112])
    for member in seen[0].squeeze(2).T:
        assert np.corrcoef(member, X[:112, 0])[0, 1] > 0.95
