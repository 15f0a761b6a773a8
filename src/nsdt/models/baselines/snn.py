"""Self-normalizing network (Klambauer et al. 2017, https://arxiv.org/abs/1706.02515)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from nsdt.models.baselines.layers import LevelIndex
from nsdt.models.baselines.neural import NeuralBaseline
from nsdt.models.settings import Allowed, whole
from nsdt.training.network import Network


class SNN(Network):
    def __init__(
        self, n_numbers: int, cardinalities: list[int], *, d_layers: Sequence[int], dropout: float
    ) -> None:
        super().__init__()
        self.index = LevelIndex(cardinalities)
        self.layers = nn.Sequential()
        for d_in, d_out in pairwise([n_numbers + self.index.n_levels, *d_layers]):
            linear = nn.Linear(d_in, d_out)
            nn.init.normal_(linear.weight, std=d_in**-0.5)
            nn.init.zeros_(linear.bias)
            self.layers.extend([linear, nn.SELU(), nn.AlphaDropout(dropout)])
        self.head = nn.Linear(d_layers[-1], 1)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        one_hot = numbers.new_zeros(len(codes), self.index.n_levels)
        one_hot.scatter_(1, self.index(codes), 1)
        return self.head(self.layers(torch.cat([numbers, one_hot], dim=1)))[:, 0]


class SNNClassifier(NeuralBaseline):
    """A multilayer perceptron with SELU and alpha dropout, on one-hot levels."""

    _allowed: ClassVar[dict[str, Allowed]] = {
        "d_layers": Allowed(
            "a list of widths, such as [128, 128]",
            lambda v: isinstance(v, Sequence) and len(v) > 0 and all(map(whole(1).accepts, v)),
        )
    }

    def __init__(
        self,
        *,
        d_layers: Sequence[int] = (119, 135, 135, 92),
        dropout: float = 0.0,
        learning_rate: float = 2e-3,
        weight_decay: float = 0.1,
        cosine_decay: bool = True,
        batch_size: int = 256,
        max_epochs: int = 10,
        patience: int = 16,
        majority_ratio: float | None = 1,
        class_weight: Any = None,
        random_state: Any = None,
        accelerator: str = "cpu",
        verbose: bool = False,
    ) -> None:
        self.d_layers = d_layers
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.cosine_decay = cosine_decay
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.patience = patience
        self.majority_ratio = majority_ratio
        self.class_weight = class_weight
        self.random_state = random_state
        self.accelerator = accelerator
        self.verbose = verbose

    def _network(self, n_numbers: int, cardinalities: list[int]) -> Network:
        return SNN(n_numbers, cardinalities, d_layers=self.d_layers, dropout=self.dropout)
