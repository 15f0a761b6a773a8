"""Initializing the network from the tree. The paper describes only a random initialization.

Three coordinates of the embeddings get a meaning, and eight hidden units of each operator are set
to read them, so that before any training each node is a soft copy of its split.
"""

import numpy as np
import torch

from nsdt.models.nsdt.network import FuzzyRules
from nsdt.models.nsdt.nodes import Graph
from nsdt.models.nsdt.operators import Operator
from nsdt.table.columns import Floats

POSITION, WIDTH, SHIFT = range(3)  # the coordinates; positions run from −1 to 1
N_COMPARISON_UNITS = 8

STEEP_WIDTH = 0.3  # how far to either side of a threshold its truth changes steeply
# Each operator's slope everywhere, and the extra slope within STEEP_WIDTH of the threshold.
SLOPES = {"le": (1.5, 2.5), "gt": (-1.5, -2.5), "be": (1.0, 10.0)}
SHIFT_GAIN = 10.0  # the change in the logit of `be` per unit of the SHIFT coordinate
SHRINKAGE = 0.3  # soft rules overlap, so each starts with a fraction of its leaf's score


@torch.no_grad()
def initialize_from_tree(
    network: FuzzyRules, graph: Graph, leaves: Floats, prior: Floats, *, set_shift: float
) -> None:
    """Set the parameters from the tree's splits and scores.

    `leaves` has the (n_rules, n_outputs) scores of the leaves, and `prior` those of the root.

    `set_shift` is added to the logit of each set condition. One that starts a little too true can
    learn to be always true, which shortens its rule. A set that both branches share is not
    shifted, as one branch would lose what the other gains.
    """
    steps = [2 / (feature.n_tokens - 1) for feature in graph.features]
    positions = [f.rank_of_token * step for f, step in zip(graph.features, steps, strict=True)]
    cuts = [(node.cut + 0.5) * steps[node.feature] for node in graph.nodes]
    shifts = np.zeros(len(graph.nodes))
    for term in graph.terms:
        if not graph.shared_sets and graph.nodes[term.node].operator == "be":
            shifts[term.node] = (-set_shift if term.negated else set_shift) / SHIFT_GAIN

    network.token_embeddings[:, POSITION] = torch.from_numpy(np.concatenate(positions)) - 1
    network.token_embeddings[:, WIDTH] = 0
    network.thresholds[:, POSITION] = torch.tensor(cuts) - 1
    network.thresholds[:, WIDTH] = STEEP_WIDTH
    network.thresholds[:, SHIFT] = torch.from_numpy(shifts)
    for name, operator in network.named_operators():
        _initialize_operator(operator, *SLOPES[name], shift_gain=SHIFT_GAIN if name == "be" else 0)
    network.bias.copy_(torch.from_numpy(prior))
    differences = torch.from_numpy(leaves).float() - network.bias
    network.weights.copy_(differences.view_as(network.weights) * SHRINKAGE)


def _initialize_operator(operator: Operator, slope: float, steep: float, shift_gain: float) -> None:
    """Make the logit of op(a, b) about slope·x + steep·clip(x, −w, w) + shift_gain·b[SHIFT].

    Here x = b[POSITION] − a[POSITION] and w = a[WIDTH] + b[WIDTH]. Between two bins w is 0, which
    leaves the gentle slope that the ranking regularizer asks for. The other hidden units stay
    random, with small output weights.
    """
    # One row per ReLU unit: its coefficients of x, w and b[SHIFT], and its output weight.
    x, w, shift, output = torch.tensor(
        [
            [1, 0, 0, slope],
            [-1, 0, 0, -slope],
            [1, 1, 0, steep / 2],
            [1, -1, 0, -steep / 2],
            [-1, 1, 0, -steep / 2],
            [-1, -1, 0, steep / 2],
            [0, 0, 1, shift_gain],
            [0, 0, -1, -shift_gain],
        ]
    ).T
    units = slice(N_COMPARISON_UNITS)
    left, right = operator.left.weight[units].zero_(), operator.right.weight[units].zero_()
    left[:, POSITION], left[:, WIDTH] = -x, w
    right[:, POSITION], right[:, WIDTH], right[:, SHIFT] = x, w, shift
    operator.right.bias[units] = 0
    operator.output.weight *= 0.1
    operator.output.weight[0, units] = output
    operator.output.bias.zero_()
