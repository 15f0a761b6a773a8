"""Drawing the embeddings that the regularizers compare."""

import numpy as np
import torch
from torch import Tensor, nn

from nsdt.models.nsdt.nodes import Graph

N_SAMPLES = 256


class Sampler(nn.Module):
    """Draws indices into [slots; thresholds]. The indices of one draw share a numeric feature."""

    members: Tensor  # (numeric features, most members): each V_f, bins first, padded with 0
    n_members: Tensor
    n_bins: Tensor

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        first_slot, sets, n_bins = graph.first_slot, [], []
        for place, feature in enumerate(graph.features):
            if feature.column.type == "numeric" and feature.column.n_bins > 1:
                bins = first_slot[place] + np.arange(feature.column.n_bins)
                nodes = [i for i, node in enumerate(graph.nodes) if node.feature == place]
                sets.append(torch.tensor([*bins, *(first_slot[-1] + nodes)]))
                n_bins.append(len(bins))
        members = nn.utils.rnn.pad_sequence(sets, batch_first=True) if sets else torch.zeros(0, 1)
        buffers = {"members": members, "n_members": [len(s) for s in sets], "n_bins": n_bins}
        for name, values in buffers.items():
            self.register_buffer(name, torch.as_tensor(values).long(), persistent=False)

    def forward(self) -> tuple[Tensor, Tensor]:
        """Return (5, samples) indices of a, b, c, e_i and e_j, and (j − i) / (n − 1)."""
        n_features = len(self.members)
        draws = torch.rand(6, N_SAMPLES if n_features else 0, device=self.members.device)
        feature = (draws[5] * n_features).long()
        n_bins = self.n_bins[feature]
        places = torch.cat([draws[:3] * self.n_members[feature], draws[3:5] * n_bins]).long()
        return self.members[feature, places], (places[4] - places[3]) / (n_bins - 1)
