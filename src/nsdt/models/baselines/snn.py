"""Self-normalizing network (Klambauer et al. 2017, https://arxiv.org/abs/1706.02515)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from nsdt.models.baselines.layers import LevelIndex
from nsdt.models.baselines.neural import NetworkEstimator, NeuralBaseline, NeuralBaselineRegressor
from nsdt.models.settings import Allowed, whole
from nsdt.models.training.network import Network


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
        one_hot = numbers.new_zeros(len(codes), self.index.n_levels)
        one_hot.scatter_(1, self.index(codes), 1)
        return self.head(self.layers(torch.cat([numbers, one_hot], dim=1))).squeeze(1)


class _SNNEstimator(NetworkEstimator):
    d_layers: Sequence[int]
    dropout: float

    _allowed: ClassVar[dict[str, Allowed]] = {
        "d_layers": Allowed(
            "a list of widths, such as [128, 128]",
            lambda v: isinstance(v, Sequence) and len(v) > 0 and all(map(whole(1).accepts, v)),
        )
    }

    def _network(self, n_numbers: int, cardinalities: list[int], n_outputs: int = 1) -> Network:
        return SNN(
            n_numbers,
            cardinalities,
            d_layers=self.d_layers,
            dropout=self.dropout,
            n_outputs=n_outputs,
        )


class SNNClassifier(_SNNEstimator, NeuralBaseline):
    """A self-normalizing network: a multilayer perceptron with SELU and alpha dropout.

    Numeric features are quantile-transformed to a normal, and categorical ones one-hot encoded.

    Parameters
    ----------
    d_layers : sequence of int, default=(119, 135, 135, 92)
        The sizes of the hidden layers.
    dropout : float, default=0.0
        The rate of alpha dropout.
    learning_rate : float, default=2e-3
        AdamW's initial learning rate.
    weight_decay : float, default=0.1
        AdamW's weight decay.
    cosine_decay : bool, default=True
        Whether the learning rate decays to 0 along a cosine.
    batch_size : int, default=256
        The maximum batch size. A small table gets smaller batches, so that an epoch has 32.
    max_epochs : int, default=10
        The maximum number of epochs.
    patience : int, default=16
        Stop after this many epochs without a lower validation loss.
    majority_ratio : float or None, default=1
        Each epoch undersamples the largest class to this many rows per row of the others, though
        not below 4,096, and reweights them. None uses all rows.
    class_weight : dict or "balanced", default=None
        A weight per label.
    random_state : int or RandomState, default=None
        Seeds the validation split and training.
    accelerator : {"cpu", "gpu", "auto"}, default="cpu"
        Where to train. "auto" is CUDA if it works, and otherwise the CPU.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    network_ : torch.nn.Module
        The trained network.
    history_ : list of dict
        Each epoch's losses and validation scores.
    best_epoch_ : int or None
        The epoch that was kept.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.arange(100.0).reshape(100, 1)
    >>> model = SNNClassifier(random_state=0).fit(X, X[:, 0] >= 50)
    >>> model.predict([[10.0], [90.0]]).tolist()
    [False, True]
    """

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


class SNNRegressor(_SNNEstimator, NeuralBaselineRegressor):
    """`SNNClassifier` for amounts, with its arguments but those about classes.

    `loss` is "squared_error", "poisson" or "gamma".
    """

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        d_layers: Sequence[int] = (119, 135, 135, 92),
        dropout: float = 0.0,
        learning_rate: float = 2e-3,
        weight_decay: float = 0.1,
        cosine_decay: bool = True,
        batch_size: int = 256,
        max_epochs: int = 10,
        patience: int = 16,
        random_state: Any = None,
        accelerator: str = "cpu",
        verbose: bool = False,
    ) -> None:
        self.loss = loss
        self.d_layers = d_layers
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.cosine_decay = cosine_decay
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.patience = patience
        self.random_state = random_state
        self.accelerator = accelerator
        self.verbose = verbose
