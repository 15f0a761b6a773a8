"""Self-normalizing network (Klambauer et al. 2017, https://arxiv.org/abs/1706.02515)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

import torch
from torch import Tensor, nn

from nsdt.models.baselines.layers import LevelIndex
from nsdt.models.baselines.neural import NetworkEstimator, NeuralBaseline, NeuralBaselineRegressor
from nsdt.models.settings import Allowed, whole
from nsdt.models.training.module import Network

WIDTHS = Allowed(
    "a list of widths, such as [128, 128]",
    lambda v: isinstance(v, Sequence) and len(v) > 0 and all(map(whole(1).accepts, v)),
)


class SNN(Network):
    """Linear layers with SELU and alpha dropout, initialized with a variance of 1 / fan-in."""

    def __init__(
        self,
        n_numbers: int,
        cardinalities: list[int],
        *,
        d_layers: Sequence[int],
        dropout: float,
        n_outputs: int = 1,
    ) -> None:
        super().__init__()
        self.index = LevelIndex(cardinalities)
        self.layers = nn.Sequential()
        for d_in, d_out in pairwise([n_numbers + self.index.n_levels, *d_layers]):
            linear = nn.Linear(d_in, d_out)
            nn.init.normal_(linear.weight, std=d_in**-0.5)
            nn.init.zeros_(linear.bias)
            self.layers.extend([linear, nn.SELU(), nn.AlphaDropout(dropout)])
        self.head = nn.Linear(d_layers[-1], n_outputs)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        x = torch.cat([numbers, self.index.one_hot(codes)], dim=1)  # (n_rows, n_inputs)
        return self.head(self.layers(x)).squeeze(1)


@dataclass(kw_only=True, repr=False, eq=False)
class _SNNEstimator(NetworkEstimator):
    d_layers: Annotated[Sequence[int], WIDTHS] = (119, 135, 135, 92)
    dropout: float = 0.0
    weight_decay: float = 0.1

    def _network(self, n_numbers: int, cardinalities: list[int], n_outputs: int = 1) -> Network:
        return SNN(
            n_numbers,
            cardinalities,
            d_layers=self.d_layers,
            dropout=self.dropout,
            n_outputs=n_outputs,
        )


@dataclass(kw_only=True, repr=False, eq=False)
class SNNClassifier(_SNNEstimator, NeuralBaseline):
    """A self-normalizing network: a multilayer perceptron with SELU and alpha dropout.

    Numeric features are quantile-transformed to a normal, and categorical ones one-hot encoded.
    The arguments of training, and the attributes, are those of `NetworkClassifier`.

    Parameters
    ----------
    d_layers : sequence of int
        The sizes of the hidden layers.
    dropout : float
        The rate of alpha dropout.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.arange(100.0).reshape(100, 1)
    >>> model = SNNClassifier(random_state=0).fit(X, X[:, 0] >= 50)
    >>> model.predict([[10.0], [90.0]]).tolist()
    [False, True]
    """


@dataclass(kw_only=True, repr=False, eq=False)
class SNNRegressor(_SNNEstimator, NeuralBaselineRegressor):
    """`SNNClassifier` for amounts, with `loss` in place of the arguments about classes."""
