"""The fuzzy relational operators `le`, `gt` and `be` (section 3.1)."""

import torch
from torch import Tensor, nn

from nsdt.models.bags import Bags


class Operator(nn.Module):
    """A shallow MLP on [a; b]. The sigmoid of its output is the truth of `a op b`.

    The first layer is held as one half per argument, so that each embedding is projected once,
    however many pairs it is in.
    """

    def __init__(self, *, d_embedding: int, d_hidden: int) -> None:
        super().__init__()
        self.left = nn.Linear(d_embedding, d_hidden, bias=False)
        self.right = nn.Linear(d_embedding, d_hidden)
        self.output = nn.Linear(d_hidden, 1)

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return self._logits(self.left(a) + self.right(b))

    def on_pairs(self, a: Tensor, b: Tensor, pairs: Bags) -> Tensor:
        """Return the logit of each pair of rows; `pairs` indexes the rows of a, then those of b."""
        return self._logits(pairs.sum(torch.cat([self.left(a), self.right(b)])))

    def _logits(self, hidden: Tensor) -> Tensor:
        return torch.matmul(hidden.relu_(), self.output.weight[0]) + self.output.bias
