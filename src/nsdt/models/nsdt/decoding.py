"""Compiling a trained network into rules of plain tables."""

import numpy as np
import torch
from scipy.special import expit

from nsdt.models.nsdt.network import FuzzyRules
from nsdt.models.nsdt.nodes import Graph
from nsdt.rules.conditions import BinTable, Condition, LevelTable
from nsdt.rules.rule import Rule


@torch.no_grad()
def compile_rules(network: FuzzyRules, graph: Graph) -> list[Rule]:
    logits = np.split(network.pair_logits().double().numpy(), graph.first_pair[1:-1])
    conditions: list[list[Condition]] = [[] for _ in range(graph.n_rules)]
    for rule, number, negated in graph.uses:
        node = graph.nodes[number]
        feature = graph.features[node.feature]
        per_code = logits[number][feature.slot_of_code]
        *truths, missing = expit(-per_code if negated else per_code).tolist()
        if feature.column.type == "numeric":
            is_gt = negated or node.operator == "gt"
            conditions[rule].append(
                BinTable(feature.column, "gt" if is_gt else "le", tuple(truths), missing, number)
            )
        else:
            conditions[rule].append(
                LevelTable(feature.column, tuple(truths[:-1]), truths[-1], missing, number)
            )
    weights = network.weights.tolist()
    return [Rule(weight, tuple(parts)) for weight, parts in zip(weights, conditions, strict=True)]
