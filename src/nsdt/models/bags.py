"""Summing the table rows that each bag of indices selects: the heart of the fast path."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


class Bags:
    """`Bags(index, len(table)).sum(table)` is `table[index].sum(1)`, without the large middle."""

    def __init__(self, index: Tensor, n_table_rows: int) -> None:
        self.index, self.n_table_rows = index, n_table_rows  # (bags, entries per bag)

    def sum(self, table: Tensor) -> Tensor:
        if table.is_cpu and table.requires_grad:
            return _BagSum.apply(table, self)
        return embedding_bag(self.index.to(table.device, torch.int32), table, mode="sum")

    def scatter(self, per_bag: Tensor) -> Tensor:
        """The transpose of `sum`: each table row gets the sum over the bags that hold it."""
        bags, starts = self._transposed
        return embedding_bag(bags, per_bag.contiguous(), starts, mode="sum")

    @cached_property
    def _transposed(self) -> tuple[Tensor, Tensor]:
        """The bags that hold each table row, end to end, and where each table row's run starts."""
        index = self.index.numpy()
        bags = index.argsort(axis=None, kind="stable") // index.shape[1]  # radix sort for int16
        counts = np.bincount(index.ravel(), minlength=self.n_table_rows)
        return torch.from_numpy(bags), torch.from_numpy(counts.cumsum() - counts)


class _BagSum(torch.autograd.Function):
    """The gradient is a bag sum too. On a CPU, that is far quicker than torch's own backward."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, bags: Bags) -> Tensor:
        ctx.bags = bags
        return bags.sum(table.detach())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.bags.scatter(gradient), None
