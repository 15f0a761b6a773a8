"""The fuzzy nodes of NSDT and G-NSDT (sections 3.1 and 3.3), and which rules contain them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsdt.models.nsdt.features import Feature, Ints, lookup
from nsdt.models.nsdt.tree import Path
from nsdt.table.columns import Codes

OperatorName = Literal["le", "gt", "be"]  # the paper's names for ≤, > and ∈ ("belongs to")


class Node(NamedTuple):
    """One threshold embedding, and the split that it came from."""

    operator: OperatorName
    feature: int  # an index into `Graph.features`
    cut: int
    key: tuple[int, ...]  # the tree node, then the rule or branch if the node is not shared


class Term(NamedTuple):
    """One factor of a rule's product."""

    rule: int
    node: int
    negated: bool  # the factor is 1 − truth


@dataclass(frozen=True)
class Graph:
    """The structure of a model, which training does not change.

    The tokens of all features are numbered in one sequence. A pair is a node with one token of its
    feature, and all pairs are numbered in one sequence too.
    """

    features: list[Feature]  # only those that the tree splits on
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
    features: list[Feature], paths: list[Path], *, generalized: bool, set_per_branch: bool = False
) -> Graph:
    """Turn the tree's paths into rules.

    In NSDT, the rules through a tree node share one node; with `set_per_branch`, a categorical
    split has one per branch. In G-NSDT each rule has its own nodes, and `gt` replaces 1 − `le`.
    """
    used = sorted({branch.split.feature for path in paths for branch in path.branches})
    factors = []
    for rule, path in enumerate(paths):
        for split, is_left in path.branches:
            operator: OperatorName = "be"
            if features[split.feature].column.type == "numeric":
                operator = "gt" if generalized and not is_left else "le"
            key: tuple[int, ...] = (split.node,)
            if generalized:
                key = (split.node, rule)
            elif set_per_branch and operator == "be":
                key = (split.node, int(is_left))
            node = Node(operator, used.index(split.feature), split.cut, key)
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
