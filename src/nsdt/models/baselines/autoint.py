"""AutoInt (Song et al. 2019, https://arxiv.org/abs/1810.11921).

With the LayerNorm that Gorishniy et al. 2021 add (https://arxiv.org/abs/2106.11959).
"""

from dataclasses import dataclass
from typing import Annotated

from torch import Tensor, nn

from nsdt.models.baselines.layers import Tokens, attend, check_heads
from nsdt.models.baselines.neural import NetworkEstimator, NeuralBaseline, NeuralBaselineRegressor
from nsdt.models.settings import FRACTION, whole
from nsdt.models.training.module import Network


class InteractingLayer(nn.Module):
    """relu(LayerNorm(attention(x) + W·x)), for x of shape (n_rows, n_tokens, d_token)."""

    def __init__(
        self, d_token: int, n_heads: int, attention_dropout: float, dropout: float
    ) -> None:
        super().__init__()
        self.n_heads, self.attention_dropout = n_heads, attention_dropout
        self.query, self.key, self.value = (nn.Linear(d_token, d_token) for _ in range(3))
        self.skip = nn.Linear(d_token, d_token, bias=False)
        self.dropout = nn.Dropout(dropout)
        self.norm = nn.LayerNorm(d_token)
        for linear in (self.query, self.key, self.value):
            nn.init.zeros_(linear.bias)

    def forward(self, x: Tensor) -> Tensor:
        dropout = self.attention_dropout if self.training else 0.0
        attention = attend(self.query(x), self.key(x), self.value(x), self.n_heads, dropout)
        return self.norm(self.skip(x) + self.dropout(attention)).relu_()


class AutoInt(Network):
    """Interacting layers, and a linear head on the concatenated tokens."""

    def __init__(
        self, tokens: Tokens, layers: list[InteractingLayer], d_token: int, n_outputs: int = 1
    ) -> None:
        super().__init__()
        self.tokens = tokens
        self.layers = nn.Sequential(*layers)
        self.head = nn.Linear(tokens.n_tokens * d_token, n_outputs)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        x = self.layers(self.tokens(numbers, codes))  # (n_rows, n_tokens, d_token)
        return self.head(x.flatten(1)).squeeze(1)


@dataclass(kw_only=True, repr=False, eq=False)
class _AutoIntEstimator(NetworkEstimator):
    n_layers: Annotated[int, whole(1)] = 2
    d_token: Annotated[int, whole(1)] = 56
    n_heads: Annotated[int, whole(1)] = 2
    attention_dropout: Annotated[float, FRACTION] = 0.0
    dropout: float = 0.0
    learning_rate: float = 4e-3
    batch_size: int = 128
    max_epochs: int = 3

    def check_settings(self) -> None:
        super().check_settings()
        check_heads(self.d_token, self.n_heads)

    def _network(self, n_numbers: int, cardinalities: list[int], n_outputs: int = 1) -> Network:
        tokens = Tokens(n_numbers, cardinalities, self.d_token, bias=False)
        layers = [
            InteractingLayer(self.d_token, self.n_heads, self.attention_dropout, self.dropout)
            for _ in range(self.n_layers)
        ]
        return AutoInt(tokens, layers, self.d_token, n_outputs)


@dataclass(kw_only=True, repr=False, eq=False)
class AutoIntClassifier(_AutoIntEstimator, NeuralBaseline):
    """AutoInt: self-attention among one token per feature, then a linear head on all tokens.

    Numeric features are quantile-transformed to a normal, and categorical ones embedded.
    The arguments of training, and the attributes, are those of `NetworkClassifier`.

    Parameters
    ----------
    n_layers : int
        The number of attention layers.
    d_token : int
        The size of a token. It must be a multiple of `n_heads`.
    n_heads : int
        The number of attention heads.
    attention_dropout : float
        The dropout rate of the attention weights.
    dropout : float
        The dropout rate of each attention layer's output.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.arange(100.0).reshape(100, 1)
    >>> model = AutoIntClassifier(random_state=0).fit(X, X[:, 0] >= 50)
    >>> model.predict([[10.0], [90.0]]).tolist()
    [False, True]
    """


@dataclass(kw_only=True, repr=False, eq=False)
class AutoIntRegressor(_AutoIntEstimator, NeuralBaselineRegressor):
    """`AutoIntClassifier` for amounts, with `loss` in place of the arguments about classes."""
