"""The layers that more than one baseline network uses."""

from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from nsdt.errors import InputError


class LevelIndex(nn.Module):
    """Offsets each column's level codes, so that one embedding table serves all columns."""

    starts: Tensor

    def __init__(self, cardinalities: list[int]) -> None:
        super().__init__()
        *starts, self.n_levels = accumulate(cardinalities, initial=0)
        self.register_buffer("starts", torch.tensor(starts, dtype=torch.long), persistent=False)

    def forward(self, codes: Tensor) -> Tensor:
        return codes + self.starts

    def one_hot(self, codes: Tensor) -> Tensor:
        """Map (n_rows, n_categorical) codes to (n_rows, n_levels) indicators."""
        zeros = torch.zeros(len(codes), self.n_levels, device=codes.device, dtype=torch.float32)
        return zeros.scatter_(1, self(codes), 1)


class Tokens(nn.Module):
    """One token per column: a learned vector times the number, or the level's embedding."""

    def __init__(
        self, n_numbers: int, cardinalities: list[int], d_token: int, *, bias: bool
    ) -> None:
        super().__init__()
        self.n_tokens = n_numbers + len(cardinalities)
        self.index = LevelIndex(cardinalities)
        self.numbers = token_table(n_numbers, d_token)
        self.levels = token_table(self.index.n_levels, d_token)
        self.bias = token_table(self.n_tokens, d_token) if bias else None

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """Map (n_rows, n_numbers) and (n_rows, n_categorical) to (n_rows, n_tokens, d_token)."""
        levels = self.levels.index_select(0, self.index(codes).flatten()).unflatten(0, codes.shape)
        tokens = torch.cat([numbers[..., None] * self.numbers, levels], dim=1)
        return tokens if self.bias is None else tokens + self.bias


def token_table(n_tokens: int, d_token: int) -> nn.Parameter:
    """Return (n_tokens, d_token) embeddings, uniform within ±1 / sqrt(d_token)."""
    return nn.Parameter(torch.empty(n_tokens, d_token).uniform_(-(d_token**-0.5), d_token**-0.5))


def attend(query: Tensor, key: Tensor, value: Tensor, n_heads: int, dropout: float) -> Tensor:
    """Multi-head attention over (n_rows, n_tokens, d_token), in torch's fused kernel."""
    # (n_rows, n_heads, n_tokens, d_head)
    query, key, value = (x.unflatten(2, (n_heads, -1)).transpose(1, 2) for x in (query, key, value))
    heads = scaled_dot_product_attention(query, key, value, dropout_p=dropout)
    return heads.transpose(1, 2).flatten(2)  # (n_rows, n_queries, d_token)


def check_heads(d_token: int, n_heads: int) -> None:
    """Raise an error unless the heads divide a token evenly."""
    if d_token % n_heads:
        raise InputError(f"d_token must be a multiple of n_heads, {n_heads}, not {d_token}")
