"""TabM (Gorishniy et al. 2025, https://arxiv.org/abs/2410.24210)."""

from dataclasses import dataclass
from typing import Annotated

import tabm
import torch
from rtdl_num_embeddings import PiecewiseLinearEmbeddings
from torch import Tensor
from torch.nn.functional import logsigmoid

from nsdt.models.baselines.neural import NetworkEstimator, NeuralBaseline, NeuralBaselineRegressor
from nsdt.models.settings import whole
from nsdt.models.training.module import Network, Penalty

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


@dataclass(kw_only=True, repr=False, eq=False)
class _TabMEstimator(NetworkEstimator):
    n_members: Annotated[int, whole(1)] = 32
    n_blocks: Annotated[int, whole(1)] = 2
    d_block: Annotated[int, whole(1)] = 512
    dropout: float = 0.1
    weight_decay: float = 3e-4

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


@dataclass(kw_only=True, repr=False, eq=False)
class TabMClassifier(_TabMEstimator, NeuralBaseline):
    """TabM: an ensemble of multilayer perceptrons that share most of their weights.

    Numeric features get piecewise-linear embeddings, and categorical ones are one-hot encoded. The
    sizes, the dropout and AdamW's settings are the authors' defaults.
    The arguments of training, and the attributes, are those of `NetworkClassifier`.

    Parameters
    ----------
    n_members : int
        The size of the ensemble, which the authors call `k`.
    n_blocks : int
        The number of hidden layers.
    d_block : int
        Their size.
    dropout : float
        The dropout rate after each.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.arange(100.0).reshape(100, 1)
    >>> model = TabMClassifier(n_members=4, d_block=32, random_state=0).fit(X, X[:, 0] >= 50)
    >>> model.predict([[10.0], [90.0]]).tolist()
    [False, True]
    """


@dataclass(kw_only=True, repr=False, eq=False)
class TabMRegressor(_TabMEstimator, NeuralBaselineRegressor):
    """`TabMClassifier` for amounts, with `loss` in place of the arguments about classes."""
