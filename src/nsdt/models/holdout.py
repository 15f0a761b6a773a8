"""Rows to score a user's model on, and a plain tree to score beside it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from nsdt.errors import InputError
from nsdt.models.baselines.features import Features
from nsdt.models.inputs import Rows, check_inputs
from nsdt.tabular.columns import Floats
from nsdt.tabular.copies import draw_rows

HELD_OUT_SHARE = 0.2
MAX_HELD_OUT = 50_000
TREE_SIZES = (2, 4, 8, 16, 32, 64, 128, 256)
_N_FOLDS = 5
_CELLS_FOR_ONE_FOLD = 200_000


def hold_out(y: NDArray[Any], originals: NDArray[np.intp], seed: int) -> NDArray[np.bool_]:
    """Mark a random fifth of each class, rounded, so that a class's only row is trained on.

    `originals` is from `find_originals`: a row and its copies stay on one side.
    """
    share = min(HELD_OUT_SHARE, MAX_HELD_OUT / len(y))
    held_out = draw_rows(y, originals, lambda n: round(share * n), seed)
    if not held_out.any():
        raise InputError(f"{len(y)} rows are too few to hold any out; add rows, or give --test")
    return held_out


@dataclass(frozen=True)
class PlainTree:
    features: Features
    tree: DecisionTreeClassifier

    def positive_probability(self, X: pd.DataFrame) -> Floats:
        return _node_probabilities(self.tree)[self.tree.apply(self.features.ordered(X))]


def pruned_tree(X: pd.DataFrame, y: NDArray[Any], *, class_weight: Any, seed: int) -> PlainTree:
    """Fit a CART with the number of leaves that cross-validates best on these rows."""
    rows = check_inputs(X, y, None, None, None, class_weight, seed).rows
    min_leaf_rows = int(np.clip(len(rows) // 100, 5, 50))
    tree = DecisionTreeClassifier(min_samples_leaf=min_leaf_rows, random_state=seed)
    tree.set_params(max_leaf_nodes=_best_size(tree, rows, seed))
    features = Features(rows)
    return PlainTree(features, tree.fit(features.ordered(rows.frame), rows.y, rows.weight))


def _node_probabilities(tree: DecisionTreeClassifier) -> Floats:
    """Count one more row in each node, at the overall rate, so that no probability is 0 or 1."""
    rates, n_rows = tree.tree_.value[:, 0, 1], tree.tree_.n_node_samples
    return np.asarray((n_rows * rates + rates[0]) / (n_rows + 1))


def _best_size(tree: DecisionTreeClassifier, rows: Rows, seed: int) -> int:
    if np.bincount(rows.y).min() < _N_FOLDS:
        return TREE_SIZES[0]
    folds = StratifiedKFold(_N_FOLDS, shuffle=True, random_state=seed).split(rows.y, rows.y)
    losses = np.zeros(len(TREE_SIZES))
    for train, val in ((rows.take(a), rows.take(b)) for a, b in folds):
        features = Features(train)
        X_train, X_val = features.ordered(train.frame), features.ordered(val.frame)
        tree.set_params(max_leaf_nodes=TREE_SIZES[-1]).fit(X_train, train.y, train.weight)
        paths, probabilities = tree.decision_path(X_val), _node_probabilities(tree)
        # Leaves are split best first and numbered as they appear, so the tree of n leaves is
        # the first 2n − 1 nodes of the largest one.
        for index, n_leaves in enumerate(TREE_SIZES):
            reached = paths[:, : 2 * n_leaves - 1]
            leaves = np.maximum.reduceat(reached.indices, reached.indptr[:-1])
            losses[index] += log_loss(val.y, probabilities[leaves], sample_weight=val.weight)
        if rows.frame.size > _CELLS_FOR_ONE_FOLD:
            break
    return TREE_SIZES[int(losses.argmin())]
