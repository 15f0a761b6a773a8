"""k nearest neighbours (Cover and Hart 1967, https://doi.org/10.1109/TIT.1967.1053964)."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from nsdt.models.baselines.features import Matrix
from nsdt.models.settings import check_settings, whole
from nsdt.table.columns import Floats

MAX_QUERIES, MAX_DISTANCES = 256, 2**25  # in one chunk


@dataclass(kw_only=True, repr=False, eq=False)
class NearestNeighbors(ClassifierMixin, BaseEstimator):
    """The vote of `KNeighborsClassifier` by a faster exact search.

    A repeated row is stored once with its count, so oversampling does not slow the search. It
    expects a finite numeric matrix, such as `Adapter` makes.

    Parameters
    ----------
    n_neighbors : int
        The number of neighbours that vote, counting repeated rows.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.array([[0.0], [1.0], [2.0], [9.0]]), np.array([0, 0, 1, 1])
    >>> NearestNeighbors(n_neighbors=2).fit(X, y).predict_proba(np.array([[1.6]])).tolist()
    [[0.5, 0.5]]
    """

    n_neighbors: Annotated[int, whole(1)] = 5

    def fit(self, X: Matrix, y: NDArray[Any]) -> Self:
        """Store the distinct rows of X, with their counts in all and in each class."""
        check_settings(self)
        X = np.ascontiguousarray(X, dtype=np.float32)
        as_bytes = X.view(f"V{X[0].nbytes}")[:, 0]
        _, first, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
        self.classes_, self.counts_ = np.unique(y), np.bincount(inverse)
        self.class_counts_ = np.array([np.bincount(inverse, y == label) for label in self.classes_])

        # [q, 1] · [−2x, |x|²] is |q − x|² − |q|², which ranks rows as their distance from q does.
        points = np.column_stack([-2 * X[first], np.square(X[first]).sum(axis=1)])
        self.group_size_ = max(1, math.isqrt(len(points) // int(self.n_neighbors)) // 2)
        padding = np.zeros((-len(points) % self.group_size_, points.shape[1]), dtype=np.float32)
        padding[:, -1] = np.finfo(np.float32).max
        points = np.vstack([points, padding])  # (n_points, n_features + 1)
        self.points_ = np.ascontiguousarray(points.T)
        return self

    def predict_proba(self, X: Matrix) -> Floats:
        """Return the (n_samples, n_classes) fractions of the votes."""
        queries = np.column_stack([X, np.ones(len(X))]).astype(np.float32)
        n_points = self.points_.shape[1]
        n_queries = min(MAX_QUERIES, math.ceil(MAX_DISTANCES / n_points))
        distances = np.empty((n_queries, n_points), dtype=np.float32)
        shares = []
        for chunk in np.split(queries, range(n_queries, len(queries), n_queries)):
            np.matmul(chunk, self.points_, out=distances[: len(chunk)])
            shares.append(self._vote(self._nearest(distances[: len(chunk)])))
        return np.concatenate(shares)

    def predict(self, X: Matrix) -> NDArray[Any]:
        """Return the label with the most votes."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _nearest(self, distances: Matrix) -> NDArray[np.intp]:
        """Return each query's k nearest distinct rows, nearest first."""
        n_queries, k = len(distances), min(int(self.n_neighbors), len(self.counts_))
        # They lie in the k groups with the smallest minima, and a minimum costs less than a sort.
        groups = distances.reshape(n_queries, self.group_size_, -1)
        minima = groups.min(axis=1)  # (n_queries, n_groups)
        members = np.arange(self.group_size_)[:, None] * minima.shape[1]
        candidates = (_smallest(minima, k)[:, None] + members).reshape(n_queries, -1)
        starts = np.arange(n_queries)[:, None] * distances.shape[1]
        nearest = np.take_along_axis(
            candidates, _smallest(distances.take(starts + candidates), k), 1
        )
        return np.take_along_axis(nearest, distances.take(starts + nearest).argsort(axis=1), 1)

    def _vote(self, nearest: NDArray[np.intp]) -> Floats:
        """Each distinct row gets one vote per copy, until k votes have been cast."""
        counts = self.counts_[nearest]
        votes = (int(self.n_neighbors) - (counts.cumsum(axis=1) - counts)).clip(0, counts)
        shares = np.column_stack(
            [(votes * each[nearest] / counts).sum(1) / votes.sum(1) for each in self.class_counts_]
        )
        shares[:, 0] = (1 - shares[:, 1:].sum(axis=1)).clip(0)  # so that they sum to 1
        return shares


def _smallest(values: Matrix, k: int) -> NDArray[np.intp]:
    return values.argpartition(k - 1, axis=1)[:, :k]
