"""The paper's equations as written, one MLP call per row and node: the reference for the tables."""

from functools import reduce

import torch

from nsdt import GNSDTClassifier, NSDTClassifier
from nsdt.models.inputs import check_inputs
from nsdt.models.nsdt.graph import build_graph
from nsdt.table.objectives import Scale

AND = {
    "product": torch.mul,
    "minimum": torch.minimum,
    "lukasiewicz": lambda a, b: (a + b - 1).clamp(min=0),
}


def row_by_row_logits(network, graph, tokens):
    """logit = bias + Σ_r w_r · Π sigmoid(MLP_op([e; t])), with 1 − truth on a negated branch."""
    truths = [[] for _ in range(graph.n_rules)]
    embedded = network.token_embeddings[tokens.long()].unbind(1)  # per feature: (batch, d)
    for rule, number, negated in graph.terms:
        node = graph.nodes[number]
        operator = network.operators[node.operator]
        e = embedded[node.feature]
        t = network.thresholds[number].expand_as(e)
        first_layer = torch.cat([operator.left.weight, operator.right.weight], dim=1)
        hidden = torch.relu(torch.cat([e, t], dim=1) @ first_layer.T + operator.right.bias)
        truth = torch.sigmoid(operator.output(hidden))[:, 0]
        truths[rule].append(1 - truth if negated else truth)
    rule_outputs = [reduce(AND[network.tnorm], each) for each in truths]
    return network.bias + torch.stack(rule_outputs, dim=1) @ network.weights


class Untrained:
    """Each stage of a fit up to the network, for tests to look into."""

    def __init__(self, X, y, *, generalized, max_leaves=12, **settings):
        Model = GNSDTClassifier if generalized else NSDTClassifier
        model, rows = Model(max_leaves=max_leaves, **settings), check_inputs(X, y, seed=0).rows
        self.features, self.codes, self.start = model._first_rules(rows, Scale(), seed=0)
        self.columns = tuple(feature.column for feature in self.features)
        self.graph = build_graph(self.features, self.start.paths, generalized=generalized)
        used = [self.columns.index(feature.column) for feature in self.graph.features]
        self.tokens = torch.from_numpy(self.graph.tokens(self.codes[:, used]))
        torch.manual_seed(0)
        self.network, _ = model._network_and_schedule(self.graph, rows.objective)
