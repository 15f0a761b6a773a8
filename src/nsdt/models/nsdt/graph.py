"""The structure of a model, which training does not change: its tokens, nodes and rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsdt.table.columns import Codes, Column, Floats
from nsdt.table.schema import rows_to_learn_from, smoothed_means

Ints = NDArray[np.intp]
OperatorName = Literal["le", "gt", "be"]  # the paper's names for ≤, > and ∈ ("belongs to")


@dataclass(frozen=True)
class Feature:
    """A column's vocabulary. A token is a bin or level that has an embedding of its own.

    Missing values and pooled rare levels get a token if training has enough of them. Otherwise they
    share that of the median bin or the most frequent level, so no embedding stays untrained.
    """

    column: Column
    token_of_code: Ints
    rank_of_token: Ints  # bins in their natural order; levels by their mean target

    @property
    def n_tokens(self) -> int:
        return len(self.rank_of_token)

    @property
    def rank_of_code(self) -> Ints:
        return self.rank_of_token[self.token_of_code]


def learn_features(
    columns: Sequence[Column], codes: Codes, targets: Floats, weight: Floats
) -> list[Feature]:
    """`codes` has the shape (n_rows, n_columns), and `targets` (n_outputs, n_rows)."""
    return [_learn_feature(c, codes[:, i], targets, weight) for i, c in enumerate(columns)]


def _learn_feature(column: Column, codes: Codes, targets: Floats, weight: Floats) -> Feature:
    counts = np.bincount(codes, minlength=column.n_codes)
    means = smoothed_means(codes, column.n_codes, targets, weight)
    rate = _along_one_axis(means, counts.astype(float))

    has_token = counts >= rows_to_learn_from(len(codes))  # the last code is for missing values
    if column.type == "numeric":
        has_token[:-1] = True
        fallback_code = int(np.searchsorted(np.cumsum(counts[:-1]), counts[:-1].sum() / 2))
        order = np.arange(has_token.sum(), dtype=float)
        # Missing values are ranked next to the first or last bin, whichever has the nearer rate.
        if has_token[-1] and abs(rate[-1] - rate[0]) < abs(rate[-1] - rate[-2]):
            order[-1] = -1
    else:
        fallback_code = int(counts.argmax())
        has_token[fallback_code] = True
        order = rate[has_token]
    token_of_code = np.cumsum(has_token) - 1
    token_of_code[~has_token] = token_of_code[fallback_code]
    return Feature(column, token_of_code, order.argsort(kind="stable").argsort())


def _along_one_axis(means: Floats, counts: Floats) -> Floats:
    """Reduce (n_outputs, n_codes) means to one number per code.

    Many classes are projected on their first principal component, as in Coppersmith, Hong and
    Hosking 1999 (https://doi.org/10.1023/A:1009869804967).

    >>> means = np.array([[0.8, 0.1, 0.5], [0.1, 0.8, 0.4], [0.1, 0.1, 0.1]])
    >>> int(_along_one_axis(means, np.ones(3)).argsort()[1])  # the mixed level lies between
    2
    """
    if len(means) == 1:
        return means[0]
    axis = np.linalg.eigh(np.cov(means, aweights=counts, ddof=0)).eigenvectors[:, -1]
    return axis * np.sign(axis[np.abs(axis).argmax()]) @ means  # LAPACK leaves the sign open


def lookup(codes: Codes, tables: list[Ints], dtype: type) -> NDArray[np.generic]:
    """Replace each column's codes by its entries in that column's table."""
    values: NDArray[np.generic] = np.empty(codes.shape, dtype=dtype, order="F")
    for index, table in enumerate(tables):
        values[:, index] = table.astype(dtype).take(codes[:, index])
    return values


class Split(NamedTuple):
    """A tree node. Its left branch takes the tokens of `feature` that are ranked up to `cut`."""

    node: int
    feature: int
    cut: int
    truths: tuple[float, ...] = ()  # of the left branch at each token, if no cut describes them


class Branch(NamedTuple):
    split: Split
    is_left: bool


TreePath = tuple[Branch, ...]  # the conditions of one rule


class Node(NamedTuple):
    """One threshold embedding, and the split that it came from."""

    operator: OperatorName
    feature: int  # an index into `Graph.features`
    cut: int
    key: tuple[int, ...]  # the tree node, then the rule or branch if the node is not shared
    truths: tuple[float, ...]  # as in `Split`


class Term(NamedTuple):
    """One factor of a rule's product."""

    rule: int
    node: int
    negated: bool  # the factor is 1 − truth


@dataclass(frozen=True)
class Graph:
    """The nodes, and the rules that contain them.

    The tokens of all features are numbered in one sequence. A pair is a node with one token of its
    feature, and all pairs are numbered in one sequence too.
    """

    features: list[Feature]  # only those that a rule uses
    nodes: list[Node]  # sorted by operator: be, gt, le
    terms: list[Term]
    n_rules: int
    shared_sets: bool  # both branches of a categorical split use one set

    @cached_property
    def token_offsets(self) -> Ints:
        """(n_features + 1,): each feature's first token, and then the number of tokens."""
        return np.cumsum([0, *(feature.n_tokens for feature in self.features)])

    @cached_property
    def pair_offsets(self) -> Ints:
        """(n_nodes + 1,): each node's first pair, and then the number of pairs."""
        return np.cumsum([0, *(self.features[node.feature].n_tokens for node in self.nodes)])

    @cached_property
    def pairs(self) -> Ints:
        """(n_pairs, 2): the rows of each pair in [token embeddings; threshold embeddings]."""
        offsets = self.token_offsets
        tokens = [np.arange(offsets[n.feature], offsets[n.feature + 1]) for n in self.nodes]
        nodes = np.repeat(np.arange(len(self.nodes)), np.diff(self.pair_offsets))
        return np.column_stack([np.concatenate(tokens), offsets[-1] + nodes])

    def tokens(self, codes: Codes) -> NDArray[Any]:
        """Turn (n_rows, n_features) codes into tokens."""
        *offsets, n_tokens = self.token_offsets
        tables = [f.token_of_code + i for f, i in zip(self.features, offsets, strict=True)]
        dtype = np.int16 if n_tokens < 2**15 else np.int32
        return np.ascontiguousarray(lookup(codes, tables, dtype))


def build_graph(
    features: list[Feature],
    paths: list[TreePath],
    *,
    generalized: bool,
    set_per_branch: bool = False,
) -> Graph:
    """Turn the tree's paths into rules.

    In NSDT, the rules through a tree node share one node; with `set_per_branch`, a categorical
    split has one per branch. In G-NSDT each rule has its own nodes, and `gt` replaces 1 − `le`.
    """
    used = sorted({branch.split.feature for path in paths for branch in path})
    factors = []
    for rule, path in enumerate(paths):
        for split, is_left in path:
            operator: OperatorName = "be"
            if features[split.feature].column.type == "numeric":
                operator = "gt" if generalized and not is_left else "le"
            key: tuple[int, ...] = (split.node,)
            if generalized:
                key = (split.node, rule)
            elif set_per_branch and operator == "be":
                key = (split.node, int(is_left))
            node = Node(operator, used.index(split.feature), split.cut, key, split.truths)
            factors.append((rule, node, not is_left and operator != "gt"))
    nodes = sorted({node for _, node, _ in factors})
    node_index = {node: index for index, node in enumerate(nodes)}
    return Graph(
        features=[features[i] for i in used],
        nodes=nodes,
        terms=[Term(rule, node_index[node], negated) for rule, node, negated in factors],
        n_rules=len(paths),
        shared_sets=not (generalized or set_per_branch),
    )
