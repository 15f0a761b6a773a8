"""Compiling a trained network into rules whose conditions are lookup tables."""

import numpy as np
import torch
from scipy.special import expit

from nsdt.models.nsdt.network import FuzzyRules
from nsdt.models.nsdt.nodes import Graph
from nsdt.rules.conditions import BinTable, Condition, LevelTable
from nsdt.rules.rule import Rule, per_output


@torch.no_grad()
def compile_rules(network: FuzzyRules, graph: Graph) -> list[Rule]:
    """Return rules that compute what the network does, without its bias."""
    node_logits = np.split(network.pair_logits().double().numpy(), graph.pair_offsets[1:-1])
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
    weights = map(per_output, network.weights.double().numpy())
    return [Rule(weight, tuple(rule)) for weight, rule in zip(weights, conditions, strict=True)]
