"""The paper's equations as written, one MLP call per row and node: the reference for the tables."""

import torch

from nsdt.models.nsdt.features import learn_features
from nsdt.models.nsdt.network import FuzzyRules
from nsdt.models.nsdt.nodes import build_graph
from nsdt.models.nsdt.tree import fit_cart, tree_paths
from nsdt.models.regularizers import REGULARIZERS
from nsdt.table.objectives import for_classes
from nsdt.table.schema import encode, learn_columns


def row_by_row_logits(network, graph, tokens):
    """logit = bias + Σ_r w_r · Π sigmoid(MLP_op([e; t])), with 1 − truth on a negated branch."""
    rule_outputs = [torch.ones(len(tokens), dtype=network.bias.dtype)] * graph.n_rules
    embedded = network.token_embeddings[tokens.long()].unbind(1)  # per feature: (batch, d)
    for rule, number, negated in graph.terms:
        node = graph.nodes[number]
        operator = network.operators[node.operator]
        e = embedded[node.feature]
        t = network.thresholds[number].expand_as(e)
        first_layer = torch.cat([operator.left.weight, operator.right.weight], dim=1)
        hidden = torch.relu(torch.cat([e, t], dim=1) @ first_layer.T + operator.right.bias)
        truth = torch.sigmoid(operator.output(hidden))[:, 0]
        rule_outputs[rule] = rule_outputs[rule] * (1 - truth if negated else truth)
    return network.bias + torch.stack(rule_outputs, dim=1) @ network.weights


class Untrained:
    """Each stage of a fit up to the network, for tests to look into."""

    def __init__(self, X, y, *, generalized, max_leaves=12, d_embedding=8, d_hidden=16):
        weight = torch.ones(len(y)).double().numpy()
        self.objective = objective = for_classes(int(y.max()) + 1)
        self.columns = learn_columns(X, n_bins=24)
        self.codes = encode(X, self.columns)
        self.features = learn_features(self.columns, self.codes, objective.targets(y), weight)
        self.cart = fit_cart(
            self.features,
            self.codes,
            y,
            weight,
            objective=objective,
            max_leaves=max_leaves,
            min_leaf_rows=5,
            seed=0,
        )
        self.paths = tree_paths(self.cart, objective)
        self.graph = build_graph(self.features, self.paths, generalized=generalized)
        used = [self.columns.index(feature.column) for feature in self.graph.features]
        self.tokens = torch.from_numpy(self.graph.tokens(self.codes[:, used]))
        torch.manual_seed(0)
        self.network = FuzzyRules(
            self.graph,
            objective,
            d_embedding=d_embedding,
            d_hidden=d_hidden,
            dropout=0.0,
            regularizers=REGULARIZERS,
            regularize_every=1,
            phase_in=1.0,
        )
