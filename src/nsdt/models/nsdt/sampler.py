"""Sampling the embeddings that the regularizers compare."""

import numpy as np
import torch
from torch import Tensor, nn

from nsdt.models.nsdt.nodes import Graph

N_SAMPLES = 256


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
