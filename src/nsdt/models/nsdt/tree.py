"""Symbolic pre-training (section 3.1): a CART, and its root-to-leaf paths as rules."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import BaseDecisionTree, DecisionTreeClassifier, DecisionTreeRegressor

from nsdt.models.nsdt.features import Feature, lookup
from nsdt.table.columns import Codes, Floats
from nsdt.table.objectives import Objective

MAX_TREE_ROWS = 200_000  # a tree of this size learns nothing more from further rows
TREE_FOR_LINK = {
    "logit": partial(DecisionTreeClassifier, criterion="entropy"),
    "softmax": partial(DecisionTreeClassifier, criterion="entropy"),
    "identity": partial(DecisionTreeRegressor, criterion="squared_error"),
    "log": partial(DecisionTreeRegressor, criterion="poisson"),  # scikit-learn's trees lack gamma
}


class Split(NamedTuple):
    """A tree node. Its left branch takes the bins or levels of `feature` ranked up to `cut`."""

    node: int
    feature: int
    cut: int


class Branch(NamedTuple):
    split: Split
    is_left: bool


@dataclass(frozen=True)
class Path:
    branches: tuple[Branch, ...]
    scores: Floats  # (n_outputs,): the link of the leaf's mean target


def fit_cart(
    features: list[Feature],
    codes: Codes,
    y: NDArray[Any],
    weight: Floats,
    *,
    objective: Objective,
    max_leaves: int,
    min_leaf_rows: int,
    seed: int,
) -> BaseDecisionTree:
    """Fit on ranks, so that every split is a range of bins or a set of levels."""
    if len(y) > MAX_TREE_ROWS:
        rows = np.random.default_rng(seed).choice(len(y), MAX_TREE_ROWS, replace=False)
        codes, y, weight = codes[rows], y[rows], weight[rows]
    tree = TREE_FOR_LINK[objective.link_name](
        max_leaf_nodes=max_leaves, min_samples_leaf=min_leaf_rows, random_state=seed
    )
    ranks = lookup(codes, [feature.rank_of_code for feature in features], np.float32)
    return tree.fit(ranks, y, sample_weight=weight)


def tree_paths(cart: BaseDecisionTree, objective: Objective) -> list[Path]:
    """Return one path per leaf, or none if the tree found no split."""
    tree, scores, paths = cart.tree_, _node_scores(cart, objective), []
    pending: list[tuple[int, tuple[Branch, ...]]] = [(0, ())] if tree.node_count > 1 else []
    while pending:
        node, branches = pending.pop()
        if tree.children_left[node] < 0:
            paths.append(Path(_without_redundant(branches), scores[:, node]))
            continue
        split = Split(node, int(tree.feature[node]), int(tree.threshold[node]))
        pending.append((int(tree.children_right[node]), (*branches, Branch(split, False))))
        pending.append((int(tree.children_left[node]), (*branches, Branch(split, True))))
    return paths


def _node_scores(cart: BaseDecisionTree, objective: Objective) -> Floats:
    """Return (n_outputs, n_nodes) scores. One more row, of score 0, keeps a pure leaf's finite."""
    predictions, n_rows = cart.tree_.value[:, 0], cart.tree_.n_node_samples
    if isinstance(cart, DecisionTreeClassifier):  # a subsample may lack a rare class
        predictions = predictions @ np.eye(max(objective.n_outputs, 2))[cart.classes_]
    neutral = objective.inverse_link(np.zeros((objective.n_outputs, 1)))
    return objective.link((objective.targets_from(predictions) * n_rows + neutral) / (n_rows + 1))


def _without_redundant(branches: tuple[Branch, ...]) -> tuple[Branch, ...]:
    """Of splits on one feature in one direction, keep the tightest (3.4): it is the deepest."""
    return tuple({(b.split.feature, b.is_left): b for b in branches}.values())
