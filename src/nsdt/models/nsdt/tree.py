"""Symbolic pre-training (section 3.1): a CART, and its root-to-leaf paths as rules."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from nsdt.models.nsdt.features import Feature, lookup
from nsdt.tabular.columns import Codes, Floats

MAX_TREE_ROWS = 200_000  # a tree of this size learns nothing more from further rows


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
    log_odds: float


def fit_cart(
    features: list[Feature],
    codes: Codes,
    y: Codes,
    weight: Floats,
    *,
    max_leaves: int,
    min_leaf_rows: int,
    seed: int,
) -> DecisionTreeClassifier:
    """Fit on ranks, so that every split is a range of bins or a set of levels."""
    if len(y) > MAX_TREE_ROWS:
        rows = np.random.default_rng(seed).choice(len(y), MAX_TREE_ROWS, replace=False)
        codes, y, weight = codes[rows], y[rows], weight[rows]
    tree = DecisionTreeClassifier(
        criterion="entropy",
        max_leaf_nodes=max_leaves,
        min_samples_leaf=min_leaf_rows,
        random_state=seed,
    )
    ranks = lookup(codes, [feature.rank_of_code for feature in features], np.float32)
    return tree.fit(ranks, y, sample_weight=weight)


def tree_paths(cart: DecisionTreeClassifier) -> list[Path]:
    """Return one path per leaf, or none if the tree found no split."""
    tree, paths = cart.tree_, []
    pending: list[tuple[int, tuple[Branch, ...]]] = [(0, ())] if tree.node_count > 1 else []
    while pending:
        node, branches = pending.pop()
        if tree.children_left[node] < 0:
            # Adding half a row of each class keeps a pure leaf's odds finite.
            counts = tree.value[node, 0] * tree.n_node_samples[node] + 0.5
            paths.append(Path(_without_redundant(branches), float(np.log(counts[1] / counts[0]))))
            continue
        split = Split(node, int(tree.feature[node]), int(tree.threshold[node]))
        pending.append((int(tree.children_right[node]), (*branches, Branch(split, False))))
        pending.append((int(tree.children_left[node]), (*branches, Branch(split, True))))
    return paths


def _without_redundant(branches: tuple[Branch, ...]) -> tuple[Branch, ...]:
    """Of splits on one feature in one direction, keep the tightest (3.4): it is the deepest."""
    return tuple({(b.split.feature, b.is_left): b for b in branches}.values())
