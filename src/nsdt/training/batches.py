"""Batches cut straight from tensors, which is several times quicker than a DataLoader."""

import math
from collections.abc import Iterator, Sequence
from typing import Self

import torch
from torch import Tensor


class Batches:
    """Yields `[*inputs, y, weight]`, in order."""

    def __init__(
        self, inputs: Sequence[Tensor], y: Tensor, weight: Tensor, batch_size: int
    ) -> None:
        self.tensors = [*inputs, y.float(), (weight / weight.mean()).float()]
        self.n_batches = math.ceil(len(y) / batch_size)

    def __len__(self) -> int:
        return self.n_batches

    def __iter__(self) -> Iterator[list[Tensor]]:
        return map(list, zip(*(t.tensor_split(len(self)) for t in self.tensors), strict=True))


class ShuffledBatches(Batches):
    """Yields the rows in an order that depends only on `seed` and `epoch`.

    Without a `batch_size`, an epoch has 32 batches, of 64 to 4,096 rows each.

    With `majority_ratio`, an epoch takes a fresh draw of at most that many rows of the larger
    class per row of the smaller, and weights them up. The expected loss is the same, and on
    imbalanced data an epoch is several times shorter.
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
        self.minority, self.majority = sorted(((y == c).nonzero()[:, 0] for c in (0, 1)), key=len)
        self.n_drawn = len(self.majority)
        if majority_ratio is not None:
            # Below this, a shorter epoch saves no time worth the noise.
            fewest = 4096
            self.n_drawn = min(self.n_drawn, max(fewest, int(majority_ratio * len(self.minority))))
        n_rows = len(self.minority) + self.n_drawn
        self.tensors[-1][self.majority] *= len(self.majority) / self.n_drawn
        self.tensors[-1] *= n_rows / len(y)
        batch_size = batch_size or min(max(math.ceil(n_rows / 32), 64), 4096)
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
