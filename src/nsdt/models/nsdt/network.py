"""NSDT and G-NSDT as one network (3.1, 3.3), what its regularizers see, and decoding (3.2)."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor, nn
from torch.nn.functional import dropout, embedding, logsigmoid

from nsdt.errors import InputError, quote_all
from nsdt.models.nsdt.graph import Graph
from nsdt.models.nsdt.operators import Bags, compare, on_pairs
from nsdt.models.regularizers import PHASED_IN, Operators, Regularizer, unique_names
from nsdt.models.training.module import Network, Penalty
from nsdt.rules.conditions import BinTable, Condition, LevelTable
from nsdt.rules.rule import Rule, per_output
from nsdt.rules.scoring import TNorm
from nsdt.table.objectives import Objective

N_SAMPLES = 256  # of embeddings, for each step of the regularizers
INIT_STD = 0.1  # from larger random embeddings, a short schedule cannot learn the bins' order
MIN_LOG_OUTPUT = -30  # smaller outputs lead to denormal numbers, which are slow
PHASE_IN_DELAY = 0.3  # the fraction of the phase-in for which the weight stays 0


class FuzzyRules(Network):
    """score = bias + Σ_r w_r · Π op(e, t), where the product runs over the nodes of rule r.

    A node's truth depends on a row only through the row's token, so each operator runs once per
    (token, node) pair, and rows look their truths up. Another t-norm may replace the product.

    Attributes
    ----------
    token_embeddings : Parameter of shape (n_tokens, d_embedding)
        The embeddings `e` of all bins and levels. `embeddings` finds those of one column.
    thresholds : Parameter of shape (n_nodes, d_embedding)
        The embeddings `t`, indexed by a fitted condition's `node`.
    operators : ModuleDict
        Those of "le", "gt" and "be" that the model has.
    weights : Tensor of shape (n_rules,) or (n_rules, n_classes)
        Before calibration, and for the standardized target.
    """

    given_weights: Tensor  # what weight decay pulls toward: those of given rules, and otherwise 0

    # (n_entries,): there is one entry for each token of each term of each rule.
    entry_pair: Tensor
    entry_sign: Tensor  # −1 where the term is 1 − truth
    entry_cell: Tensor  # the entry's index in a flattened (n_tokens, n_rules) table

    # (n_rules, most terms), with the last term repeated as padding
    term_feature: Tensor
    term_offset: Tensor  # plus a token of that feature, it is the term's entry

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
        operator: Callable[[], nn.Module],
        tnorm: TNorm,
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
            self.operators[name] = operator()
        # (n_rules,), or (n_rules, n_classes): the classes share the rules.
        weights = torch.randn(graph.n_rules, objective.n_outputs).squeeze(1)
        self.learned_weights = nn.Parameter(weights)
        self.register_buffer("given_weights", torch.zeros_like(weights))
        self.bias = nn.Parameter(torch.zeros(objective.n_outputs))
        self.graph, self.objective, self.tnorm = graph, objective, tnorm
        self.dropout, self.phase_in = dropout, phase_in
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

    @property
    def weights(self) -> Tensor:
        return self.given_weights + self.learned_weights

    def pair_logits(self) -> Tensor:
        """Return the (n_pairs,) logits of every node's truth at every token of its feature."""
        return torch.cat(
            [
                on_pairs(operator, self.token_embeddings, self.thresholds, self.pairs[name])
                for name, operator in self.operators.items()
            ]
        )

    def forward(self, tokens: Tensor, pair_logits: Tensor | None = None) -> Tensor:
        """Map (n_rows, n_features) tokens to (n_rows,) or (n_rows, n_classes) scores."""
        if pair_logits is None:
            pair_logits = self.pair_logits()
        logits = pair_logits.index_select(0, self.entry_pair) * self.entry_sign  # (n_entries,)
        outputs = dropout(self.rule_outputs(tokens, logits), self.dropout, self.training)
        affine = torch.addmv if self.objective.n_outputs == 1 else torch.addmm
        return affine(self.bias, outputs, self.weights)

    def rule_outputs(self, tokens: Tensor, logits: Tensor) -> Tensor:
        """Join the truths of each rule's terms by the t-norm, into (n_rows, n_rules)."""
        if self.tnorm == "product":
            log_outputs = self._sum_of_terms(tokens, logsigmoid(logits))
            log_outputs.detach().clamp_(min=MIN_LOG_OUTPUT)  # unseen by autograd: saves a pass
            return log_outputs.exp_()
        if self.tnorm == "lukasiewicz":
            return (1 - self._sum_of_terms(tokens, (-logits).sigmoid())).relu()
        entries = tokens.long()[:, self.term_feature] + self.term_offset  # (n_rows, n_rules, terms)
        least = logits.detach()[entries].argmin(2, keepdim=True)  # (n_rows, n_rules, 1)
        truths = logits.sigmoid().index_select(0, entries.gather(2, least).flatten())
        return truths.view(len(tokens), -1)  # (n_rows, n_rules)

    def _sum_of_terms(self, tokens: Tensor, per_entry: Tensor) -> Tensor:
        """Sum over each rule's terms, through an (n_tokens, n_rules) table."""
        n_tokens, n_rules = len(self.token_embeddings), self.graph.n_rules
        cells = per_entry.new_zeros(n_tokens * n_rules).index_add_(0, self.entry_cell, per_entry)
        return Bags(tokens, n_tokens).sum(cells.view(n_tokens, n_rules))  # (n_rows, n_rules)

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
            {"params": [self.learned_weights], "lr": 5 * learning_rate},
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
        if not a.numel():  # without numeric nodes there are no samples
            return a.sum(-1)[None]
        logits = []
        if "le" in self.operators:
            logits.append(compare(self.operators["le"], a, b))
        if "gt" in self.operators:
            logits.append(-compare(self.operators["gt"], a, b))
        return torch.stack(logits).sigmoid()

    @torch.no_grad()
    def compile_rules(self) -> list[Rule]:
        """Return rules of lookup tables that compute what the network does, without its bias."""
        graph = self.graph
        node_logits = np.split(self.pair_logits().double().numpy(), graph.pair_offsets[1:-1])
        conditions: list[list[Condition]] = [[] for _ in range(graph.n_rules)]
        for rule, node_index, negated in graph.terms:
            node = graph.nodes[node_index]
            feature = graph.features[node.feature]
            logits = node_logits[node_index][feature.token_of_code]  # (n_codes,)
            *truths, missing = expit(-logits if negated else logits).tolist()
            condition: Condition
            if feature.column.type == "numeric":
                is_gt = negated or node.operator == "gt"
                condition = BinTable(
                    feature.column, "gt" if is_gt else "le", tuple(truths), missing, node_index
                )
            else:
                *levels, other = truths
                condition = LevelTable(feature.column, tuple(levels), other, missing, node_index)
            conditions[rule].append(condition)
        weights = map(per_output, self.weights.double().numpy())
        return [Rule(weight, tuple(rule)) for weight, rule in zip(weights, conditions, strict=True)]

    def embeddings(self, column: str) -> Tensor:
        """Return a column's embeddings: its bins, or its levels and "other", and then missing."""
        names = [feature.column.name for feature in self.graph.features]
        if column not in names:
            raise InputError(f"no rule uses {column!r}; there are embeddings of {quote_all(names)}")
        index = names.index(column)
        tokens = self.graph.token_offsets[index] + self.graph.features[index].token_of_code
        return self.token_embeddings.detach()[tokens]


class Sampler(nn.Module):
    """Draws rows of [token embeddings; threshold embeddings], each sample from one numeric feature.

    A feature's members are its bins, followed by the thresholds of its nodes.
    """

    members: Tensor  # (n_numeric_features, most members), padded with 0
    n_members: Tensor  # (n_numeric_features,)
    n_bins: Tensor  # (n_numeric_features,)

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        offsets, members, n_bins = graph.token_offsets, [], []
        for index, feature in enumerate(graph.features):
            if feature.column.type == "numeric" and feature.column.n_bins > 1:
                bins = offsets[index] + np.arange(feature.column.n_bins)
                nodes = [i for i, node in enumerate(graph.nodes) if node.feature == index]
                members.append(torch.tensor([*bins, *(offsets[-1] + nodes)]))
                n_bins.append(len(bins))
        padded = torch.zeros(0, 1)
        if members:
            padded = nn.utils.rnn.pad_sequence(members, batch_first=True)
        buffers = {"members": padded, "n_members": [len(m) for m in members], "n_bins": n_bins}
        for name, values in buffers.items():
            self.register_buffer(name, torch.as_tensor(values).long(), persistent=False)

    def forward(self) -> tuple[Tensor, Tensor]:
        """Return the (5, n_samples) rows of a, b, c, e_i and e_j, and (j − i) / (n − 1).

        a, b and c are any members, and e_i and e_j are bins i and j of the feature's n.
        """
        n_features = len(self.members)
        uniform = torch.rand(6, N_SAMPLES if n_features else 0, device=self.members.device)
        feature = (uniform[5] * n_features).long()
        n_bins = self.n_bins[feature]
        drawn = torch.cat([uniform[:3] * self.n_members[feature], uniform[3:5] * n_bins]).long()
        return self.members[feature, drawn], (drawn[4] - drawn[3]) / (n_bins - 1)


def _entry_buffers(graph: Graph) -> dict[str, NDArray[Any]]:
    offsets = graph.pair_offsets
    rules, nodes, negated = np.array(graph.terms).T  # (n_terms,) each
    n_entries = np.diff(offsets)[nodes]
    pairs = np.concatenate([np.arange(offsets[node], offsets[node + 1]) for node in nodes])
    tokens = graph.pairs[pairs, 0]
    n_terms = np.bincount(rules)[:, None]  # the terms are in the order of their rules
    terms = n_terms.cumsum(axis=0) - n_terms + np.minimum(np.arange(n_terms.max()), n_terms - 1)
    features = np.array([node.feature for node in graph.nodes])[nodes]
    return {
        "term_feature": features[terms],
        "term_offset": (n_entries.cumsum() - n_entries - graph.token_offsets[features])[terms],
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
