"""NSDT and G-NSDT as one network, evaluated by node-by-bin tables."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import dropout, embedding, logsigmoid

from nsdt.errors import InputError
from nsdt.models.bags import Bags
from nsdt.models.nsdt.nodes import Graph
from nsdt.models.nsdt.operators import Operator
from nsdt.models.nsdt.regularizers import PHASED_IN, Operators, Regularizer, unique_names
from nsdt.models.nsdt.sampler import Sampler
from nsdt.training.network import Network, Penalty

START_SCALE = 0.1  # from larger random embeddings, a short schedule cannot learn the bins' order


class FuzzyRules(Network):
    """logit = bias + Σ_r w_r · Π op(e, t), the product running over the nodes of rule r.

    A node's truth depends on a row only through the row's slot. So each operator runs once per
    (slot, node) pair, the log-truths add up in a (slot, rule) table, and a row's rule outputs are
    the exponential of the sum of its slots' table rows.
    """

    entry_pair: Tensor  # (entries,): one entry per slot of each node in each rule
    entry_sign: Tensor  # −1 where the rule takes 1 − truth
    entry_cell: Tensor  # the entry's place in the flattened table
    curve_pair: Tensor  # (numeric nodes, bins)
    curve_sign: Tensor  # (numeric nodes, 1): −1 for gt
    curve_n_bins: Tensor

    def __init__(
        self,
        graph: Graph,
        *,
        d_embedding: int,
        d_hidden: int,
        dropout: float,
        regularizers: Mapping[Regularizer, float],
        regularize_every: int,
        phase_in: float,  # the share of training over which PHASED_IN reach their full weight
    ) -> None:
        super().__init__()
        names = [node.operator for node in graph.nodes]
        self.slots = nn.Parameter(START_SCALE * torch.randn(graph.first_slot[-1], d_embedding))
        self.thresholds = nn.Parameter(START_SCALE * torch.randn(len(names), d_embedding))
        self.operators = nn.ModuleDict(
            {n: Operator(d_embedding=d_embedding, d_hidden=d_hidden) for n in sorted(set(names))}
        )
        self.weights = nn.Parameter(torch.randn(graph.n_rules))
        self.bias = nn.Parameter(torch.zeros(1))
        self.dropout, self.phase_in = dropout, phase_in
        self.regularizers, self.regularize_every = regularizers, regularize_every
        self.regularizer_names = unique_names(regularizers)

        self.sampler = Sampler(graph)
        for name, index in _indices(graph).items():
            self.register_buffer(name, torch.from_numpy(index), persistent=False)
        operator_of_pair = np.repeat(names, np.diff(graph.first_pair))
        n_vectors = len(self.slots) + len(self.thresholds)
        self.pairs = {
            name: Bags(torch.from_numpy(graph.pairs[operator_of_pair == name]), n_vectors)
            for name in self.operators
        }
        self.n_set_nodes = names.count("be")
        self.n_set_pairs = int((operator_of_pair == "be").sum())  # they come first

    def named_operators(self) -> Iterator[tuple[str, Operator]]:
        return cast(Iterator[tuple[str, Operator]], self.operators.named_children())

    def pair_logits(self) -> Tensor:
        """Return the logit of every node's truth at every slot of its feature."""
        return torch.cat(
            [
                operator.on_pairs(self.slots, self.thresholds, self.pairs[name])
                for name, operator in self.named_operators()
            ]
        )

    def forward(self, slots: Tensor, pair_logits: Tensor | None = None) -> Tensor:
        pair_logits = self.pair_logits() if pair_logits is None else pair_logits
        log_truths = logsigmoid(pair_logits.index_select(0, self.entry_pair) * self.entry_sign)
        cells = log_truths.new_zeros(len(self.slots) * len(self.weights))
        table = cells.index_add_(0, self.entry_cell, log_truths).view(len(self.slots), -1)
        log_outputs = Bags(slots, len(table)).sum(table)  # (batch, rules)
        log_outputs.detach().clamp_(min=-30)  # smaller outputs end in denormals, which are slow
        outputs = dropout(log_outputs.exp_(), self.dropout, self.training)
        return torch.addmv(self.bias, outputs, self.weights)

    def training_output(
        self, inputs: list[Tensor], step: int, progress: float
    ) -> tuple[Tensor, dict[str, Penalty]]:
        pair_logits, penalties = self.pair_logits(), {}
        if self.regularizers and step % self.regularize_every == 0:
            operators = self.operators_view(pair_logits)
            phase = np.interp(progress / self.phase_in, [0.3, 1], [0, 1]).item() ** 2
            for regularizer, weight in self.regularizers.items():
                weight *= self.regularize_every * (phase if regularizer in PHASED_IN else 1)
                name, value = self.regularizer_names[regularizer], regularizer(operators)
                if not isinstance(value, Tensor) or value.numel() != 1:
                    raise InputError(
                        f"the regularizer {name} must return a tensor that holds one number; "
                        "use torch functions, and end with .mean() or .sum()"
                    )
                penalties[name] = Penalty(weight, value.reshape(()))
        return self(inputs[0], pair_logits), penalties

    def operators_view(self, pair_logits: Tensor) -> Operators:
        drawn, bin_gap = self.sampler()
        vectors = embedding(drawn, torch.cat([self.slots, self.thresholds]))  # (5, samples, d)
        curves = pair_logits.index_select(0, self.curve_pair.flatten()).view_as(self.curve_pair)
        return Operators(
            le=self._le,
            vectors=vectors[:3],
            bins=vectors[3:],
            bin_gap=bin_gap,
            curves=(curves * self.curve_sign).sigmoid(),
            n_bins=self.curve_n_bins,
            memberships=pair_logits[: self.n_set_pairs].sigmoid(),
            n_set_nodes=self.n_set_nodes,
            weights=self.weights,
        )

    def _le(self, a: Tensor, b: Tensor) -> Tensor:
        signs = {"le": 1, "gt": -1}
        rows = [self.operators[n](a, b) * sign for n, sign in signs.items() if n in self.operators]
        return torch.stack(rows).sigmoid() if rows else a.sum(-1)[None]  # no rows, no samples

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        """Only the rule weights decay. They have the furthest to travel, and get the most rate."""
        return [
            {"params": [self.weights], "lr": 5 * learning_rate},
            {"params": [self.bias], "lr": 5 * learning_rate, "weight_decay": 0.0},
            {"params": [self.slots, self.thresholds], "lr": 2 * learning_rate, "weight_decay": 0.0},
            {"params": list(self.operators.parameters()), "weight_decay": 0.0},
        ]


def _indices(graph: Graph) -> dict[str, NDArray[Any]]:
    first_pair, n_pairs = graph.first_pair, np.diff(graph.first_pair)
    rule, node, negated = np.array(graph.uses).T
    entry_pair = np.concatenate([np.arange(first_pair[n], first_pair[n + 1]) for n in node])

    columns = [graph.features[node.feature].column for node in graph.nodes]
    n_bins = np.array([column.n_bins if column.type == "numeric" else 0 for column in columns])
    has_curve = n_bins > 1
    bins = np.minimum(np.arange(max(n_bins.max(), 1)), n_bins[has_curve, None] - 1)
    is_gt = np.array([node.operator == "gt" for node in graph.nodes])
    return {
        "entry_pair": entry_pair,
        "entry_sign": np.repeat(1 - 2 * negated, n_pairs[node]).astype(np.float32),
        "entry_cell": graph.pairs[entry_pair, 0] * graph.n_rules + np.repeat(rule, n_pairs[node]),
        "curve_pair": first_pair[:-1][has_curve, None] + bins,
        "curve_sign": (1 - 2 * is_gt[has_curve, None]).astype(np.float32),
        "curve_n_bins": n_bins[has_curve],
    }
