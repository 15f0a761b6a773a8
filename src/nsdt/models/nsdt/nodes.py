"""The fuzzy nodes of NSDT and G-NSDT (sections 3.1 and 3.3), and how rules use them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsdt.models.nsdt.features import Feature, Ints, lookup
from nsdt.models.nsdt.tree import Path
from nsdt.tabular.columns import Codes

OperatorName = Literal["le", "gt", "be"]


class Node(NamedTuple):
    """One threshold embedding, and the split that it came from."""

    operator: OperatorName
    feature: int  # a place in `Graph.features`
    cut: int
    identity: tuple[int, ...]  # the tree node, then the rule or branch if it is not shared


class Use(NamedTuple):
    rule: int
    node: int
    negated: bool  # the rule takes 1 − truth


@dataclass(frozen=True)
class Graph:
    features: list[Feature]  # only those that the tree splits on
    nodes: list[Node]  # sorted by operator: be, gt, le
    uses: list[Use]
    n_rules: int
    shared_sets: bool  # both branches of a categorical split use one set

    @cached_property
    def first_slot(self) -> Ints:
        """Where each feature's slots start among all slots; the last entry is their number."""
        return np.cumsum([0, *(feature.n_slots for feature in self.features)])

    @cached_property
    def first_pair(self) -> Ints:
        """Where each node's (slot, node) pairs start among all pairs."""
        return np.cumsum([0, *(self.features[node.feature].n_slots for node in self.nodes)])

    @cached_property
    def pairs(self) -> Ints:
        """(pairs, 2): each node with each slot of its feature, as rows of [slots; thresholds]."""
        first = self.first_slot
        slots = [np.arange(first[node.feature], first[node.feature + 1]) for node in self.nodes]
        nodes = np.repeat(np.arange(len(self.nodes)), np.diff(self.first_pair))
        return np.column_stack([np.concatenate(slots), first[-1] + nodes])

    def slots(self, codes: Codes) -> NDArray[Any]:
        """Turn (rows, features) codes into places among all slots."""
        *firsts, n_slots = self.first_slot
        tables = [f.slot_of_code + first for f, first in zip(self.features, firsts, strict=True)]
        return np.ascontiguousarray(
            lookup(codes, tables, np.int16 if n_slots < 2**15 else np.int32)
        )


def build_graph(
    features: list[Feature], paths: list[Path], *, generalized: bool, set_per_branch: bool = False
) -> Graph:
    """In NSDT, rules share a tree node. In G-NSDT each has its own, and `gt` replaces 1 − le.

    With `set_per_branch`, each branch of a categorical split in NSDT has a node of its own.
    """
    used = sorted({branch.split.feature for path in paths for branch in path.branches})
    links = []
    for rule, path in enumerate(paths):
        for split, is_left in path.branches:
            operator: OperatorName = "be"
            if features[split.feature].column.type == "numeric":
                operator = "gt" if generalized and not is_left else "le"
            identity: tuple[int, ...] = (split.node,)
            if generalized:
                identity = (split.node, rule)
            elif set_per_branch and operator == "be":
                identity = (split.node, int(is_left))
            node = Node(operator, used.index(split.feature), split.cut, identity)
            links.append((rule, node, not is_left and operator != "gt"))
    number = {node: i for i, node in enumerate(sorted({node for _, node, _ in links}))}
    uses = [Use(rule, number[node], negated) for rule, node, negated in links]
    shared_sets = not (generalized or set_per_branch)
    return Graph([features[i] for i in used], list(number), uses, len(paths), shared_sets)
