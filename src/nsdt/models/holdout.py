"""Rows to score a user's model on, and a plain tree to score beside it."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from nsdt.errors import InputError
from nsdt.models.baselines.adapter import Adapter
from nsdt.models.baselines.features import Features
from nsdt.models.inputs import Rows, check_inputs

HELD_OUT_SHARE = 0.2
MAX_HELD_OUT = 50_000
TREE_SIZES = (2, 4, 8, 16, 32, 64, 128, 256)
_N_FOLDS = 5
_CELLS_FOR_ONE_FOLD = 200_000


def hold_out(y: NDArray[Any], seed: int) -> NDArray[np.bool_]:
    """Mark a random fifth of each class, rounded, so that a class's only row is trained on."""
    share = min(HELD_OUT_SHARE, MAX_HELD_OUT / len(y))
    rng = np.random.default_rng(seed)
    held_out = np.zeros(len(y), dtype=bool)
    for label in np.unique(y):
        members = np.flatnonzero(y == label)
        held_out[rng.choice(members, round(share * len(members)), replace=False)] = True
    if not held_out.any():
        raise InputError(f"{len(y)} rows are too few to hold any out; add rows, or give --test")
    return held_out


def pruned_tree(X: pd.DataFrame, y: NDArray[Any], *, class_weight: Any, seed: int) -> Adapter:
    """Fit a CART with the number of leaves that cross-validates best on these rows."""
    rows = check_inputs(X, y, None, None, None, class_weight, seed).rows
    min_leaf_rows = int(np.clip(len(rows) // 100, 5, 50))
    tree = DecisionTreeClassifier(min_samples_leaf=min_leaf_rows, random_state=seed)
    tree.set_params(max_leaf_nodes=_best_size(tree, rows, seed))
    model = Adapter(tree, encoding="ordered", class_weight=class_weight, random_state=seed)
    _smooth(model.fit(X, y).estimator_)
    return model


def _smooth(tree: DecisionTreeClassifier) -> None:
    """Add an average row to each node: one miss at probability 0 would swamp the log loss."""
    shares, n_rows = tree.tree_.value, tree.tree_.n_node_samples[:, None, None]
    shares[:] = (n_rows * shares + shares[0]) / (n_rows + 1)


def _best_size(tree: DecisionTreeClassifier, rows: Rows, seed: int) -> int:
    if np.bincount(rows.y).min() < _N_FOLDS:
        return TREE_SIZES[0]
    folds = StratifiedKFold(_N_FOLDS, shuffle=True, random_state=seed).split(rows.y, rows.y)
    losses = np.zeros(len(TREE_SIZES))
    for train, val in ((rows.take(a), rows.take(b)) for a, b in folds):
        features = Features(train)
        X_train, X_val = features.ordered(train.frame), features.ordered(val.frame)
        _smooth(tree.set_params(max_leaf_nodes=TREE_SIZES[-1]).fit(X_train, train.y, train.weight))
        paths = tree.decision_path(X_val)
        # Leaves are split best first and numbered as they appear, so the tree of n leaves is
        # the first 2n − 1 nodes of the largest one.
        for place, n_leaves in enumerate(TREE_SIZES):
            reached = paths[:, : 2 * n_leaves - 1]
            leaves = np.maximum.reduceat(reached.indices, reached.indptr[:-1])
            probability = tree.tree_.value[leaves, 0, 1]
            losses[place] += log_loss(val.y, probability, sample_weight=val.weight)
        if rows.frame.size > _CELLS_FOR_ONE_FOLD:
            break
    return TREE_SIZES[int(losses.argmin())]
