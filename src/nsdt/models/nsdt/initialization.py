"""Making each node a soft copy of its split before training. This is our addition to the paper.

Three coordinates of the embeddings get a meaning, and eight hidden units of the paper's MLP are set
to read them. Any other operator, and any given condition, is pre-trained to imitate the splits.
"""

import numpy as np
import torch
from scipy.special import expit
from torch.nn.functional import binary_cross_entropy_with_logits

from nsdt.models.nsdt.network import FuzzyRules
from nsdt.models.nsdt.operators import MLP
from nsdt.models.nsdt.start import Start
from nsdt.table.columns import Floats

POSITION, WIDTH, SHIFT = range(3)  # the coordinates; positions run from −1 to 1
N_COMPARISON_UNITS = 8

STEEP_WIDTH = 0.3  # how far to either side of a threshold its truth changes steeply
# Each operator's slope everywhere, and the extra slope within STEEP_WIDTH of the threshold.
SLOPES = {"le": (1.5, 2.5), "gt": (-1.5, -2.5), "be": (1.0, 10.0)}
SHIFT_GAIN = 10.0  # the change in the logit of `be` per unit of the SHIFT coordinate

N_IMITATION_STEPS, IMITATION_RATE = 300, 0.03
MIN_GIVEN_TRUTH = 0.02  # a condition that starts wholly true or false gets no gradient


def initialize(network: FuzzyRules, start: Start, *, set_shift: float) -> None:
    """Set the parameters from the splits and weights of the start.

    `set_shift` is added to the logit of each set condition of a tree. One that starts a little too
    true can learn to be always true, which shortens its rule. A set that both branches share is not
    shifted, as one branch would lose what the other gains.
    """
    graph = network.graph
    steps = [2 / max(feature.n_tokens - 1, 1) for feature in graph.features]
    positions = [f.rank_of_token * step for f, step in zip(graph.features, steps, strict=True)]
    cuts = [(node.cut + 0.5) * steps[node.feature] for node in graph.nodes]
    shifts = np.zeros(len(graph.nodes))
    for term in graph.terms:
        if not graph.shared_sets and graph.nodes[term.node].operator == "be":
            shifts[term.node] = -set_shift if term.negated else set_shift
    is_given = bool(graph.nodes[0].truths)
    mlps = {name: op for name, op in network.operators.items() if type(op) is MLP}

    with torch.no_grad():
        network.token_embeddings[:, POSITION] = torch.from_numpy(np.concatenate(positions)) - 1
        network.token_embeddings[:, WIDTH] = 0
        network.thresholds[:, POSITION] = torch.tensor(cuts) - 1
        network.thresholds[:, WIDTH] = STEEP_WIDTH
        network.thresholds[:, SHIFT] = torch.from_numpy(shifts / SHIFT_GAIN)
        for name, mlp in mlps.items():
            _initialize_mlp(mlp, *SLOPES[name], shift_gain=SHIFT_GAIN if name == "be" else 0)
        network.bias.copy_(torch.from_numpy(start.intercept / network.unit))
        network.learned_weights.zero_()
        weights = network.given_weights if is_given else network.learned_weights
        weights.copy_(torch.from_numpy(start.weights / network.unit).squeeze(1))
    if mlps and not is_given:
        return

    wanted = []  # each node's truth at each token of its feature
    for node, cut, shift in zip(graph.nodes, cuts, shifts, strict=True):
        if is_given:
            left = np.clip(node.truths, MIN_GIVEN_TRUTH, 1 - MIN_GIVEN_TRUTH)
            wanted.append(1 - left if node.operator == "gt" else left)
        else:
            (slope, steep), x = SLOPES[node.operator], cut - positions[node.feature]
            wanted.append(expit(slope * x + steep * x.clip(-STEEP_WIDTH, STEEP_WIDTH) + shift))
    _imitate(network, np.concatenate(wanted))


def _imitate(network: FuzzyRules, wanted: Floats) -> None:
    """Train the embeddings and operators toward these (n_pairs,) truths."""
    truths = torch.from_numpy(wanted).float()
    optimizer = torch.optim.Adam(network.parameters(), lr=IMITATION_RATE, fused=True)
    for _ in range(N_IMITATION_STEPS):
        binary_cross_entropy_with_logits(network.pair_logits(), truths).backward()
        optimizer.step()  # the rules' weights have no gradient, so they stay
        optimizer.zero_grad()


def _initialize_mlp(operator: MLP, slope: float, steep: float, shift_gain: float) -> None:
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
