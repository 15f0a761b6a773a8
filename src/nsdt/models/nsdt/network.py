"""NSDT and G-NSDT as one network, evaluated through a table of log-truths."""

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
from nsdt.models.nsdt.sampler import Sampler
from nsdt.models.regularizers import PHASED_IN, Operators, Regularizer, unique_names
from nsdt.models.training.network import Network, Penalty
from nsdt.table.objectives import Objective

INIT_STD = 0.1  # from larger random embeddings, a short schedule cannot learn the bins' order
MIN_LOG_OUTPUT = -30  # smaller outputs lead to denormal numbers, which are slow
PHASE_IN_DELAY = 0.3  # the fraction of the phase-in for which the weight stays 0


class FuzzyRules(Network):
    """score = bias + Σ_r w_r · Π op(e, t), where the product runs over the nodes of rule r.

    A node's truth depends on a row only through the row's token. So each operator runs once per
    (token, node) pair, and the log-truths are summed into an (n_tokens, n_rules) table. A row's
    rule outputs are the exponential of the sum of its tokens' rows of that table.
    """

    # (n_entries,): there is one entry for each token of each term of each rule.
    entry_pair: Tensor
    entry_sign: Tensor  # −1 where the term is 1 − truth
    entry_cell: Tensor  # the entry's index in the flattened table

    # A curve is a numeric node's truths over the bins of its feature.
    curve_pair: Tensor  # (n_curves, most bins), with the last bin repeated as padding
    curve_sign: Tensor  # (n_curves, 1): −1 for gt
    curve_n_bins: Tensor  # (n_curves,)

    def __init__(
        self,
        graph: Graph,
        objective: Objective,
        *,
        d_embedding: int,
        d_hidden: int,
        dropout: float,
        regularizers: Mapping[Regularizer, float],
        regularize_every: int,
        phase_in: float,  # the fraction of training after which PHASED_IN have their full weight
    ) -> None:
        super().__init__()
        n_tokens, n_nodes = int(graph.token_offsets[-1]), len(graph.nodes)
        node_operators = [node.operator for node in graph.nodes]
        self.token_embeddings = nn.Parameter(INIT_STD * torch.randn(n_tokens, d_embedding))
        self.thresholds = nn.Parameter(INIT_STD * torch.randn(n_nodes, d_embedding))
        self.operators = nn.ModuleDict()
        for name in sorted(set(node_operators)):
            self.operators[name] = Operator(d_embedding=d_embedding, d_hidden=d_hidden)
        # (n_rules,), or (n_rules, n_classes): the classes share the rules.
        self.weights = nn.Parameter(torch.randn(graph.n_rules, objective.n_outputs).squeeze(1))
        self.bias = nn.Parameter(torch.zeros(objective.n_outputs))
        self.objective, self.dropout, self.phase_in = objective, dropout, phase_in
        self.regularizers, self.regularize_every = regularizers, regularize_every
        self.regularizer_names = unique_names(regularizers)

        self.sampler = Sampler(graph)
        for buffer, values in (_entry_buffers(graph) | _curve_buffers(graph)).items():
            self.register_buffer(buffer, torch.from_numpy(values), persistent=False)
        pair_operators = np.repeat(node_operators, np.diff(graph.pair_offsets))
        self.pairs = {
            name: Bags(torch.from_numpy(graph.pairs[pair_operators == name]), n_tokens + n_nodes)
            for name in self.operators
        }
        self.n_set_nodes = node_operators.count("be")
        self.n_set_pairs = int((pair_operators == "be").sum())  # they come first

    def named_operators(self) -> Iterator[tuple[str, Operator]]:
        return cast(Iterator[tuple[str, Operator]], self.operators.named_children())

    def pair_logits(self) -> Tensor:
        """Return the (n_pairs,) logits of every node's truth at every token of its feature."""
        return torch.cat(
            [
                operator.on_pairs(self.token_embeddings, self.thresholds, self.pairs[name])
                for name, operator in self.named_operators()
            ]
        )

    def forward(self, tokens: Tensor, pair_logits: Tensor | None = None) -> Tensor:
        """Map (n_rows, n_features) tokens to (n_rows,) or (n_rows, n_classes) scores."""
        if pair_logits is None:
            pair_logits = self.pair_logits()
        n_tokens, n_rules = len(self.token_embeddings), len(self.weights)
        log_truths = logsigmoid(pair_logits.index_select(0, self.entry_pair) * self.entry_sign)
        cells = log_truths.new_zeros(n_tokens * n_rules).index_add_(0, self.entry_cell, log_truths)
        log_outputs = Bags(tokens, n_tokens).sum(cells.view(n_tokens, n_rules))  # (n_rows, n_rules)
        log_outputs.detach().clamp_(min=MIN_LOG_OUTPUT)  # unseen by autograd, which saves a pass
        outputs = dropout(log_outputs.exp_(), self.dropout, self.training)
        affine = torch.addmv if self.weights.ndim == 1 else torch.addmm
        return affine(self.bias, outputs, self.weights)

    def training_output(
        self, inputs: list[Tensor], step: int, progress: float
    ) -> tuple[Tensor, dict[str, Penalty]]:
        pair_logits, penalties = self.pair_logits(), {}
        if self.regularizers and step % self.regularize_every == 0:
            penalties = self._penalties(self.operators_view(pair_logits), progress)
        return self(inputs[0], pair_logits), penalties

    def operators_view(self, pair_logits: Tensor) -> Operators:
        """Return what the regularizers see of this step."""
        drawn, bin_gap = self.sampler()
        all_embeddings = torch.cat([self.token_embeddings, self.thresholds])
        vectors = embedding(drawn, all_embeddings)  # (5, n_samples, d_embedding)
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

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        """Only the rule weights decay. They have to move furthest, so their rate is the highest."""
        embeddings = [self.token_embeddings, self.thresholds]
        return [
            {"params": [self.weights], "lr": 5 * learning_rate},
            {"params": [self.bias], "lr": 5 * learning_rate, "weight_decay": 0.0},
            {"params": embeddings, "lr": 2 * learning_rate, "weight_decay": 0.0},
            {"params": list(self.operators.parameters()), "weight_decay": 0.0},
        ]

    def _penalties(self, operators: Operators, progress: float) -> dict[str, Penalty]:
        phase = np.interp(progress / self.phase_in, [PHASE_IN_DELAY, 1], [0, 1]).item() ** 2
        penalties = {}
        for regularizer, weight in self.regularizers.items():
            name, value = self.regularizer_names[regularizer], regularizer(operators)
            if not isinstance(value, Tensor) or value.numel() != 1:
                raise InputError(
                    f"the regularizer {name} must return a tensor that holds one number; "
                    "use torch functions, and end with .mean() or .sum()"
                )
            # Multiplying by `regularize_every` makes up for the steps that skip the regularizers.
            scale = self.regularize_every * (phase if regularizer in PHASED_IN else 1)
            penalties[name] = Penalty(weight * scale, value.reshape(()))
        return penalties

    def _le(self, a: Tensor, b: Tensor) -> Tensor:
        """Stack le(a, b) and 1 − gt(a, b), for those of the two that the model has."""
        logits = []
        if "le" in self.operators:
            logits.append(self.operators["le"](a, b))
        if "gt" in self.operators:
            logits.append(-self.operators["gt"](a, b))
        if not logits:  # without numeric nodes there are no samples either, so this is empty
            return a.sum(-1)[None]
        return torch.stack(logits).sigmoid()


def _entry_buffers(graph: Graph) -> dict[str, NDArray[Any]]:
    offsets = graph.pair_offsets
    rules, nodes, negated = np.array(graph.terms).T  # (n_terms,) each
    n_entries = np.diff(offsets)[nodes]
    pairs = np.concatenate([np.arange(offsets[node], offsets[node + 1]) for node in nodes])
    tokens = graph.pairs[pairs, 0]
    return {
        "entry_pair": pairs,
        "entry_sign": np.repeat(np.where(negated, -1, 1), n_entries).astype(np.float32),
        "entry_cell": tokens * graph.n_rules + np.repeat(rules, n_entries),
    }


def _curve_buffers(graph: Graph) -> dict[str, NDArray[Any]]:
    columns = [graph.features[node.feature].column for node in graph.nodes]
    n_bins = np.array([column.n_bins if column.type == "numeric" else 0 for column in columns])
    has_curve = n_bins > 1
    bins = np.minimum(np.arange(max(n_bins.max(), 1)), n_bins[has_curve, None] - 1)
    is_gt = np.array([node.operator == "gt" for node in graph.nodes])
    return {
        "curve_pair": graph.pair_offsets[:-1][has_curve, None] + bins,
        "curve_sign": np.where(is_gt[has_curve, None], -1, 1).astype(np.float32),
        "curve_n_bins": n_bins[has_curve],
    }
