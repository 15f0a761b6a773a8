"""AutoInt (Song et al. 2019, https://arxiv.org/abs/1810.11921).

With the LayerNorm that Gorishniy et al. 2021 add (https://arxiv.org/abs/2106.11959).
"""

from typing import Any, ClassVar

from torch import Tensor, nn

from nsdt.models.baselines.layers import Tokens, attend, check_heads
from nsdt.models.baselines.neural import NetworkEstimator, NeuralBaseline, NeuralBaselineRegressor
from nsdt.models.settings import FRACTION, Allowed, whole
from nsdt.models.training.network import Network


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


class _AutoIntEstimator(NetworkEstimator):
    n_layers: int
    d_token: int
    n_heads: int
    attention_dropout: float
    dropout: float

    _allowed: ClassVar[dict[str, Allowed]] = {
        "n_layers": whole(1),
        "d_token": whole(1),
        "n_heads": whole(1),
        "attention_dropout": FRACTION,
    }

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


class AutoIntClassifier(_AutoIntEstimator, NeuralBaseline):
    """AutoInt: self-attention among one token per feature, then a linear head on all tokens.

    Numeric features are quantile-transformed to a normal, and categorical ones embedded.

    Parameters
    ----------
    n_layers : int, default=2
        The number of attention layers.
    d_token : int, default=56
        The size of a token. It must be a multiple of `n_heads`.
    n_heads : int, default=2
        The number of attention heads.
    attention_dropout : float, default=0.0
        The dropout rate of the attention weights.
    dropout : float, default=0.0
        The dropout rate of each attention layer's output.
    learning_rate : float, default=4e-3
        AdamW's initial learning rate.
    weight_decay : float, default=0.01
        AdamW's weight decay.
    cosine_decay : bool, default=True
        Whether the learning rate decays to 0 along a cosine.
    batch_size : int, default=128
        The maximum batch size. A small table gets smaller batches, so that an epoch has 32.
    max_epochs : int, default=3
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
    >>> model = AutoIntClassifier(random_state=0).fit(X, X[:, 0] >= 50)
    >>> model.predict([[10.0], [90.0]]).tolist()
    [False, True]
    """

    def __init__(
        self,
        *,
        n_layers: int = 2,
        d_token: int = 56,
        n_heads: int = 2,
        attention_dropout: float = 0.0,
        dropout: float = 0.0,
        learning_rate: float = 4e-3,
        weight_decay: float = 0.01,
        cosine_decay: bool = True,
        batch_size: int = 128,
        max_epochs: int = 3,
        patience: int = 16,
        majority_ratio: float | None = 1,
        class_weight: Any = None,
        random_state: Any = None,
        accelerator: str = "cpu",
        verbose: bool = False,
    ) -> None:
        self.n_layers = n_layers
        self.d_token = d_token
        self.n_heads = n_heads
        self.attention_dropout = attention_dropout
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


class AutoIntRegressor(_AutoIntEstimator, NeuralBaselineRegressor):
    """`AutoIntClassifier` for amounts, with its arguments but those about classes.

    `loss` is "squared_error", "poisson" or "gamma".
    """

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        n_layers: int = 2,
        d_token: int = 56,
        n_heads: int = 2,
        attention_dropout: float = 0.0,
        dropout: float = 0.0,
        learning_rate: float = 4e-3,
        weight_decay: float = 0.01,
        cosine_decay: bool = True,
        batch_size: int = 128,
        max_epochs: int = 3,
        patience: int = 16,
        random_state: Any = None,
        accelerator: str = "cpu",
        verbose: bool = False,
    ) -> None:
        self.loss = loss
        self.n_layers = n_layers
        self.d_token = d_token
        self.n_heads = n_heads
        self.attention_dropout = attention_dropout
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
