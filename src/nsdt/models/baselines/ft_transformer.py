"""FT-Transformer (Gorishniy et al. 2021, https://arxiv.org/abs/2106.11959)."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import torch
from rtdl_revisiting_models import FTTransformerBackbone
from torch import Tensor

from nsdt.models.baselines.layers import Tokens, attend, check_heads, token_table
from nsdt.models.baselines.neural import NetworkEstimator, NeuralBaseline, NeuralBaselineRegressor
from nsdt.models.settings import FRACTION, POSITIVE, whole
from nsdt.models.training.module import Network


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


@dataclass(kw_only=True, repr=False, eq=False)
class _FTTransformerEstimator(NetworkEstimator):
    n_blocks: Annotated[int, whole(1)] = 2
    d_token: Annotated[int, whole(1)] = 32
    n_heads: Annotated[int, whole(1)] = 4
    ffn_factor: Annotated[float, POSITIVE] = 1.5
    attention_dropout: Annotated[float, FRACTION] = 0.0
    dropout: float = 0.0
    learning_rate: float = 3e-3
    batch_size: int = 128
    max_column_epochs: Annotated[int | None, whole(1).or_none()] = 280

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


@dataclass(kw_only=True, repr=False, eq=False)
class FTTransformerClassifier(_FTTransformerEstimator, NeuralBaseline):
    """FT-Transformer: a Transformer over one token per feature, and a [CLS] token for the head.

    Numeric features are quantile-transformed to a normal, and categorical ones embedded.
    The arguments of training, and the attributes, are those of `NetworkClassifier`.

    Parameters
    ----------
    n_blocks : int
        The number of Transformer blocks.
    d_token : int
        The size of a token. It must be a multiple of `n_heads`.
    n_heads : int
        The number of attention heads.
    ffn_factor : float
        The hidden size of the feed-forward layers, as a multiple of `d_token`.
    attention_dropout : float
        The dropout rate of the attention weights.
    dropout : float
        The dropout rate of the feed-forward layers.
    max_column_epochs : int or None
        Also limits the epochs to this number divided by the number of columns, rounded up, since
        attention is slow on a wide table. None sets no such limit.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.arange(100.0).reshape(100, 1)
    >>> model = FTTransformerClassifier(random_state=0).fit(X, X[:, 0] >= 50)
    >>> model.predict([[10.0], [90.0]]).tolist()
    [False, True]
    """


@dataclass(kw_only=True, repr=False, eq=False)
class FTTransformerRegressor(_FTTransformerEstimator, NeuralBaselineRegressor):
    """`FTTransformerClassifier` for amounts, with `loss` in place of its class arguments."""
