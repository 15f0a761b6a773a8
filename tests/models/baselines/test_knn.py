import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from nsdt.errors import InputError
from nsdt.models.baselines.adapter import Adapter
from nsdt.models.baselines.knn import NearestNeighbors


@pytest.mark.parametrize("k", [1, 5, 40, 700])
@pytest.mark.parametrize("cuts", [[1.7], [-1, 1.7]])
def test_votes_as_scikit_learn_does_on_oversampled_rows(k, cuts):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1303, 4))
    y = np.digitize(X[:, 0] + rng.normal(size=len(X)), cuts)

    def probabilities(search):
        model = Adapter(search, balancing="oversampling", class_weight="balanced", random_state=0)
        return model.fit(X[:1003], y[:1003]).predict_proba(X[1003:])

    ours = probabilities(NearestNeighbors(n_neighbors=k))
    np.testing.assert_allclose(ours, probabilities(KNeighborsClassifier(k)), atol=1e-12)


def test_equal_rows_of_both_classes_share_the_votes_that_are_left():
    X, y = np.array([[0.0], [1], [1], [1], [1], [9]]), np.array([0, 1, 1, 1, 0, 1])
    model = NearestNeighbors(n_neighbors=3).fit(X, y)
    assert model.predict_proba(np.zeros((1, 1)))[0, 1] == pytest.approx(2 * 0.75 / 3)


def test_with_fewer_rows_than_neighbours_all_rows_vote():
    model = NearestNeighbors(n_neighbors=50).fit(np.eye(4), np.array([0, 0, 0, 1]))
    assert model.predict_proba(np.eye(4))[:, 1].tolist() == [0.25] * 4


def test_refuses_no_neighbours():
    with pytest.raises(InputError, match=r"n_neighbors must be .* not 0"):
        NearestNeighbors(n_neighbors=0).fit(np.eye(2), np.array([0, 1]))
