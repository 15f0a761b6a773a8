"""TabM (Gorishniy et al. 2025, https://arxiv.org/abs/2410.24210)."""

from typing import Any, ClassVar

import tabm
import torch
from rtdl_num_embeddings import PiecewiseLinearEmbeddings
from torch import Tensor
from torch.nn.functional import logsigmoid

from nsdt.models.baselines.neural import NetworkEstimator, NeuralBaseline, NeuralBaselineRegressor
from nsdt.models.settings import Allowed, whole
from nsdt.models.training.network import Network, Penalty

N_BINS, D_EMBEDDING = 48, 16  # as in the authors' example


class TabM(Network):
    """The `tabm` package's ensemble. Its members train on their own, and predict together."""

    def __init__(self, ensemble: tabm.TabM) -> None:
        super().__init__()
        self.ensemble, self.n_members = ensemble, ensemble.k

    def _member_scores(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """Return the (n_rows, n_members, n_outputs) scores."""
        return self.ensemble(
            numbers if numbers.shape[1] else None, codes.long() if codes.shape[1] else None
        )

    def training_output(
        self, inputs: list[Tensor], step: int, progress: float
    ) -> tuple[Tensor, dict[str, Penalty]]:
        return self._member_scores(*inputs).flatten(0, 1).squeeze(1), {}

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """For classes, the scores of the members' mean probabilities; else their mean score."""
        scores = self._member_scores(numbers, codes)
        if self.objective.name == "softmax":
            return scores.log_softmax(dim=2).logsumexp(dim=1)
        scores = scores.squeeze(2)
        if self.objective.name == "logistic":
            return logsigmoid(scores).logsumexp(dim=1) - logsigmoid(-scores).logsumexp(dim=1)
        return scores.mean(dim=1)


class _TabMEstimator(NetworkEstimator):
    n_members: int
    n_blocks: int
    d_block: int
    dropout: float

    _allowed: ClassVar[dict[str, Allowed]] = {
        "n_members": whole(1),
        "n_blocks": whole(1),
        "d_block": whole(1),
    }

    def _network(self, n_numbers: int, cardinalities: list[int], n_outputs: int = 1) -> Network:
        embeddings = None
        if n_numbers:
            # The inputs are normal scores, so the normal's quantiles make bins of equal counts.
            edges = torch.special.ndtri(torch.linspace(0.001, 0.999, N_BINS + 1))
            embeddings = PiecewiseLinearEmbeddings(
                [edges] * n_numbers, D_EMBEDDING, activation=False, version="B"
            )
        ensemble = tabm.TabM.make(
            n_num_features=n_numbers,
            cat_cardinalities=cardinalities,
            d_out=n_outputs,
            num_embeddings=embeddings,
            k=self.n_members,
            n_blocks=self.n_blocks,
            d_block=self.d_block,
            dropout=self.dropout,
        )
        return TabM(ensemble)


class TabMClassifier(_TabMEstimator, NeuralBaseline):
    """TabM: an ensemble of multilayer perceptrons that share most of their weights.

    Numeric features get piecewise-linear embeddings, and categorical ones are one-hot encoded. The
    sizes, the dropout and AdamW's settings are the authors' defaults.

    Parameters
    ----------
    n_members : int, default=32
        The size of the ensemble, which the authors call `k`.
    n_blocks : int, default=2
        The number of hidden layers.
    d_block : int, default=512
        Their size.
    dropout : float, default=0.1
        The dropout rate after each.
    learning_rate : float, default=2e-3
        AdamW's initial learning rate.
    weight_decay : float, default=3e-4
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
    >>> model = TabMClassifier(n_members=4, d_block=32, random_state=0).fit(X, X[:, 0] >= 50)
    >>> model.predict([[10.0], [90.0]]).tolist()
    [False, True]
    """

    def __init__(
        self,
        *,
        n_members: int = 32,
        n_blocks: int = 2,
        d_block: int = 512,
        dropout: float = 0.1,
        learning_rate: float = 2e-3,
        weight_decay: float = 3e-4,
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
        self.n_members = n_members
        self.n_blocks = n_blocks
        self.d_block = d_block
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


class TabMRegressor(_TabMEstimator, NeuralBaselineRegressor):
    """`TabMClassifier` for amounts, with its arguments but those about classes.

    `loss` is "squared_error", "poisson" or "gamma".
    """

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        n_members: int = 32,
        n_blocks: int = 2,
        d_block: int = 512,
        dropout: float = 0.1,
        learning_rate: float = 2e-3,
        weight_decay: float = 3e-4,
        cosine_decay: bool = True,
        batch_size: int = 256,
        max_epochs: int = 10,
        patience: int = 16,
        random_state: Any = None,
        accelerator: str = "cpu",
        verbose: bool = False,
    ) -> None:
        self.loss = loss
        self.n_members = n_members
        self.n_blocks = n_blocks
        self.d_block = d_block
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
