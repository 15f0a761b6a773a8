"""FT-Transformer (Gorishniy et al. 2021, https://arxiv.org/abs/2106.11959)."""

import math
from typing import Any, ClassVar

import torch
from rtdl_revisiting_models import FTTransformerBackbone
from torch import Tensor

from nsdt.models.baselines.layers import Tokens, attend, check_heads, token_table
from nsdt.models.baselines.neural import NetworkEstimator, NeuralBaseline, NeuralBaselineRegressor
from nsdt.models.settings import FRACTION, POSITIVE, Allowed, whole
from nsdt.models.training.network import Network


class FTTransformer(Network):
    """The layers of `rtdl_revisiting_models`, computing the same function with less work.

    Attention runs in a fused kernel, and the last block updates the [CLS] token alone, since the
    head reads no other.
    """

    def __init__(self, tokens: Tokens, backbone: FTTransformerBackbone, n_heads: int) -> None:
        super().__init__()
        self.tokens, self.backbone, self.n_heads = tokens, backbone, n_heads
        self.cls = token_table(1, tokens.levels.shape[1])

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        cls = self.cls.expand(len(codes), 1, -1)
        x = torch.cat([cls, self.tokens(numbers, codes)], dim=1)  # (n_rows, 1 + n_tokens, d_token)
        blocks = self.backbone.blocks
        for block in blocks:
            queries = keys = x if block is blocks[0] else block.attention_normalization(x)
            if block is blocks[-1]:
                x, queries = x[:, :1], keys[:, :1]  # (n_rows, 1, d_token)
            x = x + self._attend(block.attention, queries, keys)
            x = x + block.ffn(block.ffn_normalization(x))
        return self.backbone.output(x).flatten(1).squeeze(1)

    def _attend(self, layer: Any, queries: Tensor, keys: Tensor) -> Tensor:
        dropout = layer.dropout.p if self.training and layer.dropout else 0.0
        x = attend(layer.W_q(queries), layer.W_k(keys), layer.W_v(keys), self.n_heads, dropout)
        return x if layer.W_out is None else layer.W_out(x)

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        """As in the library, the token embeddings get no weight decay either."""
        weights = [p for p in self.backbone.parameters() if p.ndim > 1]
        rest = [p for p in self.parameters() if not any(p is weight for weight in weights)]
        return [{"params": weights}, {"params": rest, "weight_decay": 0.0}]


class _FTTransformerEstimator(NetworkEstimator):
    n_blocks: int
    d_token: int
    n_heads: int
    ffn_factor: float
    attention_dropout: float
    dropout: float
    max_column_epochs: int | None

    _allowed: ClassVar[dict[str, Allowed]] = {
        "n_blocks": whole(1),
        "d_token": whole(1),
        "n_heads": whole(1),
        "ffn_factor": POSITIVE,
        "attention_dropout": FRACTION,
        "max_column_epochs": whole(1).or_none(),
    }

    def check_settings(self) -> None:
        super().check_settings()
        check_heads(self.d_token, self.n_heads)

    def _n_epochs(self, n_columns: int) -> int:
        if self.max_column_epochs is None:
            return self.max_epochs
        return min(self.max_epochs, math.ceil(self.max_column_epochs / n_columns))

    def _network(self, n_numbers: int, cardinalities: list[int], n_outputs: int = 1) -> Network:
        backbone = FTTransformerBackbone(
            d_out=n_outputs,
            n_blocks=self.n_blocks,
            d_block=self.d_token,
            attention_n_heads=self.n_heads,
            attention_dropout=self.attention_dropout,
            ffn_d_hidden_multiplier=self.ffn_factor,
            ffn_dropout=self.dropout,
            residual_dropout=0.0,
        )
        tokens = Tokens(n_numbers, cardinalities, self.d_token, bias=True)
        return FTTransformer(tokens, backbone, self.n_heads)


class FTTransformerClassifier(_FTTransformerEstimator, NeuralBaseline):
    """FT-Transformer: a Transformer over one token per feature, and a [CLS] token for the head.

    Numeric features are quantile-transformed to a normal, and categorical ones embedded.

    Parameters
    ----------
    n_blocks : int, default=2
        The number of Transformer blocks.
    d_token : int, default=32
        The size of a token. It must be a multiple of `n_heads`.
    n_heads : int, default=4
        The number of attention heads.
    ffn_factor : float, default=1.5
        The hidden size of the feed-forward layers, as a multiple of `d_token`.
    attention_dropout : float, default=0.0
        The dropout rate of the attention weights.
    dropout : float, default=0.0
        The dropout rate of the feed-forward layers.
    learning_rate : float, default=3e-3
        AdamW's initial learning rate.
    weight_decay : float, default=0.01
        AdamW's weight decay.
    cosine_decay : bool, default=True
        Whether the learning rate decays to 0 along a cosine.
    batch_size : int, default=128
        The maximum batch size. A small table gets smaller batches, so that an epoch has 32.
    max_epochs : int, default=10
        The maximum number of epochs.
    max_column_epochs : int or None, default=280
        Also limits the epochs to this number divided by the number of columns, rounded up, since
        attention is slow on a wide table. None sets no such limit.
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
    >>> model = FTTransformerClassifier(random_state=0).fit(X, X[:, 0] >= 50)
    >>> model.predict([[10.0], [90.0]]).tolist()
    [False, True]
    """

    def __init__(
        self,
        *,
        n_blocks: int = 2,
        d_token: int = 32,
        n_heads: int = 4,
        ffn_factor: float = 1.5,
        attention_dropout: float = 0.0,
        dropout: float = 0.0,
        learning_rate: float = 3e-3,
        weight_decay: float = 0.01,
        cosine_decay: bool = True,
        batch_size: int = 128,
        max_epochs: int = 10,
        max_column_epochs: int | None = 280,
        patience: int = 16,
        majority_ratio: float | None = 1,
        class_weight: Any = None,
        random_state: Any = None,
        accelerator: str = "cpu",
        verbose: bool = False,
    ) -> None:
        self.n_blocks = n_blocks
        self.d_token = d_token
        self.n_heads = n_heads
        self.ffn_factor = ffn_factor
        self.attention_dropout = attention_dropout
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.cosine_decay = cosine_decay
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.max_column_epochs = max_column_epochs
        self.patience = patience
        self.majority_ratio = majority_ratio
        self.class_weight = class_weight
        self.random_state = random_state
        self.accelerator = accelerator
        self.verbose = verbose


class FTTransformerRegressor(_FTTransformerEstimator, NeuralBaselineRegressor):
    """`FTTransformerClassifier` for amounts, with its arguments but those about classes.

    `loss` is "squared_error", "poisson" or "gamma".
    """

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        n_blocks: int = 2,
        d_token: int = 32,
        n_heads: int = 4,
        ffn_factor: float = 1.5,
        attention_dropout: float = 0.0,
        dropout: float = 0.0,
        learning_rate: float = 3e-3,
        weight_decay: float = 0.01,
        cosine_decay: bool = True,
        batch_size: int = 128,
        max_epochs: int = 10,
        max_column_epochs: int | None = 280,
        patience: int = 16,
        random_state: Any = None,
        accelerator: str = "cpu",
        verbose: bool = False,
    ) -> None:
        self.loss = loss
        self.n_blocks = n_blocks
        self.d_token = d_token
        self.n_heads = n_heads
        self.ffn_factor = ffn_factor
        self.attention_dropout = attention_dropout
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.cosine_decay = cosine_decay
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.max_column_epochs = max_column_epochs
        self.patience = patience
        self.random_state = random_state
        self.accelerator = accelerator
        self.verbose = verbose
