"""Batches sliced directly from tensors, which is several times faster than a DataLoader."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Self

import torch
from numpy.typing import NDArray
from torch import Tensor

from nsdt.table.rows import Rows

DEFAULT_N_BATCHES = 32
MIN_BATCH_SIZE, MAX_BATCH_SIZE = 64, 4096
MIN_MAJORITY_ROWS = 4096  # below this, undersampling adds noise and saves little time


def tensors(rows: Rows, *inputs: NDArray[Any]) -> tuple[list[Tensor], Tensor, Tensor]:
    """Return the network's inputs, the labels and the weights, as batches take them."""
    return list(map(torch.from_numpy, inputs)), torch.tensor(rows.y), torch.tensor(rows.weight)


class Batches:
    """Yields `[*inputs, y, weight]` in row order, with the weights scaled to a mean of 1."""

    def __init__(
        self, inputs: Sequence[Tensor], y: Tensor, weight: Tensor, batch_size: int
    ) -> None:
        self.tensors = [*inputs, y.float(), (weight / weight.mean()).float()]
        self.n_batches = math.ceil(len(y) / batch_size)

    def __len__(self) -> int:
        return self.n_batches

    def __iter__(self) -> Iterator[list[Tensor]]:
        for batch in zip(*(t.tensor_split(self.n_batches) for t in self.tensors), strict=True):
            yield list(batch)


class ShuffledBatches(Batches):
    """Yields the rows in an order that depends only on `seed` and `epoch`.

    Without a `batch_size`, an epoch has 32 batches, of 64 to 4,096 rows each.

    With `majority_ratio`, each epoch undersamples the largest class to that many rows per row of
    the others, and reweights them. The expected loss is the same, and on imbalanced data an epoch
    is several times shorter.
    """

    def __init__(
        self,
        inputs: Sequence[Tensor],
        y: Tensor,
        weight: Tensor,
        batch_size: int | None,
        *,
        seed: int,
        majority_ratio: float | None = None,
    ) -> None:
        super().__init__(inputs, y, weight, len(y))
        self.seed, self.epoch = seed, 0
        values, counts = y.unique(return_counts=True)
        is_majority = y == values[counts == counts.max()][-1]
        self.minority, self.majority = (~is_majority).nonzero()[:, 0], is_majority.nonzero()[:, 0]
        self.n_drawn = len(self.majority)
        if majority_ratio is not None:
            limit = max(MIN_MAJORITY_ROWS, int(majority_ratio * len(self.minority)))
            self.n_drawn = min(self.n_drawn, limit)
        n_rows = len(self.minority) + self.n_drawn
        weight = self.tensors[-1]
        weight[self.majority] *= len(self.majority) / self.n_drawn
        weight *= n_rows / len(y)  # back to an expected mean of 1 over an epoch's rows
        if batch_size is None:
            batch_size = math.ceil(n_rows / DEFAULT_N_BATCHES)
            batch_size = min(max(batch_size, MIN_BATCH_SIZE), MAX_BATCH_SIZE)
        self.n_batches = math.ceil(n_rows / batch_size)

    @property
    def sampler(self) -> Self:
        return self  # Lightning calls `sampler.set_epoch` before each epoch

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __iter__(self) -> Iterator[list[Tensor]]:
        generator = torch.Generator().manual_seed(self.seed + self.epoch)
        drawn = torch.randperm(len(self.majority), generator=generator)[: self.n_drawn]
        rows = torch.cat([self.minority, self.majority[drawn]])
        for batch in rows[torch.randperm(len(rows), generator=generator)].tensor_split(len(self)):
            yield [tensor.index_select(0, batch) for tensor in self.tensors]
