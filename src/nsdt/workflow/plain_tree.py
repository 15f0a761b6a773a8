"""A plain decision tree, to score beside a user's model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeRegressor

from nsdt.models.baselines.features import Features
from nsdt.table.columns import Floats
from nsdt.table.objectives import Objective, Scale
from nsdt.table.rows import Rows

TREE_SIZES = (2, 4, 8, 16, 32, 64, 128, 256)
MAX_ROWS = 200_000
MAX_CELLS = 10_000_000
_N_FOLDS = 5
_CELLS_FOR_ONE_FOLD = 200_000


@dataclass(frozen=True)
class PlainTree:
    """A CART of the objective's targets. On classes, its squared error is the Gini impurity."""

    objective: Objective
    scale: Scale
    features: Features
    tree: DecisionTreeRegressor

    @classmethod
    def fit(cls, rows: Rows, n_leaves: int, seed: int) -> "PlainTree":
        objective = rows.objective
        targets, scale = objective.standardize(objective.targets(rows.y), rows.weight)
        features = Features(rows, objective)
        tree = DecisionTreeRegressor(
            criterion="poisson" if objective.link_name == "log" else "squared_error",
            min_samples_leaf=int(np.clip(len(rows) // 100, 5, 50)),
            max_leaf_nodes=n_leaves,
            random_state=seed,
        )
        tree.fit(features.ordered(rows.frame), targets.T, rows.weight)
        return cls(objective, scale, features, tree)

    def predictions(self, X: pd.DataFrame) -> Floats:
        scores = self.node_scores(self.tree.apply(self.features.ordered(X)))
        return self.objective.predictions(self.scale.offset + self.scale.unit * scores)

    def node_scores(self, nodes: NDArray[Any]) -> Floats:
        """Count one more row in each node, at the overall mean, so that no probability is 0."""
        means, n_rows = self.tree.tree_.value[:, :, 0].T, self.tree.tree_.n_node_samples
        return self.objective.link((n_rows * means + means[:, :1]) / (n_rows + 1))[:, nodes]


def pruned_tree(rows: Rows, seed: int) -> PlainTree:
    """Fit the tree with the number of leaves that cross-validates best on these rows."""
    n_rows = min(MAX_ROWS, MAX_CELLS // rows.frame.shape[1])
    kept = np.flatnonzero(rows.weight > 0)
    if len(kept) > n_rows:
        kept = np.random.default_rng(seed).choice(kept, n_rows, replace=False)
    rows = rows if len(kept) == len(rows) else rows.take(kept)
    return PlainTree.fit(rows, _best_size(rows, seed), seed)


def _best_size(rows: Rows, seed: int) -> int:
    objective = rows.objective
    if len(rows) < 4 * _N_FOLDS + objective.n_outputs:
        return TREE_SIZES[0]
    losses = np.zeros(len(TREE_SIZES))
    # A large table uses one fold. In time order, the last has the most training rows.
    for is_training, is_scored in reversed(rows.folds(_N_FOLDS, seed)):
        if not is_scored.any():
            continue
        largest = PlainTree.fit(rows.take(is_training), TREE_SIZES[-1], seed)
        val = rows.take(is_scored)
        targets = objective.on_scale(objective.targets(val.y), largest.scale)
        paths = largest.tree.decision_path(largest.features.ordered(val.frame))
        # Leaves are split best first and numbered as they appear, so the tree of n leaves is
        # the first 2n − 1 nodes of the largest one.
        for index, n_leaves in enumerate(TREE_SIZES):
            reached = paths[:, : 2 * n_leaves - 1]
            leaves = np.maximum.reduceat(reached.indices, reached.indptr[:-1])
            losses[index] += objective.loss(largest.node_scores(leaves), targets, val.weight)
        if rows.frame.size > _CELLS_FOR_ONE_FOLD:
            break
    return TREE_SIZES[int(losses.argmin())]
