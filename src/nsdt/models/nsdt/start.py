"""The start from the tree. This is our addition: the paper describes only a random start.

Three coordinates of the embeddings get a meaning, and eight hidden units of each operator are set
to read them, so that before any training each node is a soft copy of its split.
"""

import numpy as np
import torch

from nsdt.models.nsdt.network import FuzzyRules
from nsdt.models.nsdt.nodes import Graph
from nsdt.models.nsdt.operators import Operator

POSITION, WIDTH, SHIFT = range(3)  # the coordinates. Positions run from −1 to 1
N_UNITS = 8

STEEP_WIDTH = 0.3  # how far to either side of a threshold its truth changes steeply
SLOPES = {"le": (1.5, 2.5), "gt": (-1.5, -2.5), "be": (1.0, 10.0)}  # overall, and extra when steep
SHIFT_GAIN = 10.0
SHRINKAGE = 0.3  # soft rules overlap, so each starts with a part of its leaf's log-odds


@torch.no_grad()
def start_from_tree(
    network: FuzzyRules, graph: Graph, log_odds: list[float], prior: float, *, set_shift: float
) -> None:
    """Set the network's parameters so that it is a soft copy of the tree.

    `set_shift` is added to the logit of each set condition: one that starts a little too true can
    become "always", which shortens its rule. A set that both branches share is not shifted, as
    one branch would lose what the other gains.
    """
    steps = [2 / (feature.n_slots - 1) for feature in graph.features]
    ranks = [feature.rank_of_slot * s for feature, s in zip(graph.features, steps, strict=True)]
    cuts = [(node.cut + 0.5) * steps[node.feature] for node in graph.nodes]
    shifts = np.zeros(len(graph.nodes))
    for use in graph.uses:
        if not graph.shared_sets and graph.nodes[use.node].operator == "be":
            shifts[use.node] = (-set_shift if use.negated else set_shift) / SHIFT_GAIN

    network.slots[:, POSITION] = torch.from_numpy(np.concatenate(ranks)) - 1
    network.slots[:, WIDTH] = 0
    network.thresholds[:, POSITION] = torch.tensor(cuts) - 1
    network.thresholds[:, WIDTH] = STEEP_WIDTH
    network.thresholds[:, SHIFT] = torch.from_numpy(shifts)
    for name, operator in network.named_operators():
        _set_comparison(operator, *SLOPES[name], shift_gain=SHIFT_GAIN if name == "be" else 0)
    network.weights.copy_((torch.tensor(log_odds) - prior) * SHRINKAGE)
    network.bias.fill_(prior)


def _set_comparison(operator: Operator, slope: float, steep: float, shift_gain: float) -> None:
    """Make op(a, b) about slope·x + steep·clip(x, −w, w) + shift_gain·b[SHIFT].

    Here x = b[POSITION] − a[POSITION] and w = a[WIDTH] + b[WIDTH]. Between two bins w is 0, which
    leaves the gentle slope that ranking asks for. The other hidden units stay random, and weak.
    """
    of_x, of_w, of_shift, output = torch.tensor(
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
    left, right = operator.left.weight[:N_UNITS].zero_(), operator.right.weight[:N_UNITS].zero_()
    left[:, POSITION], left[:, WIDTH] = -of_x, of_w
    right[:, POSITION], right[:, WIDTH], right[:, SHIFT] = of_x, of_w, of_shift
    operator.right.bias[:N_UNITS] = 0
    operator.output.weight *= 0.1
    operator.output.weight[0, :N_UNITS] = output
    operator.output.bias.zero_()
