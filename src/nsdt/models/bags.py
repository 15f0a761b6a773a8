"""An embedding bag with a faster backward pass on the CPU."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


class Bags:
    """`Bags(index, len(table)).sum(table)` is `table[index].sum(1)`, in less memory."""

    def __init__(self, index: Tensor, n_table_rows: int) -> None:
        self.index, self.n_table_rows = index, n_table_rows  # (n_bags, indices per bag)

    def sum(self, table: Tensor) -> Tensor:
        if table.is_cpu and table.requires_grad:
            return _BagSum.apply(table, self)
        return embedding_bag(self.index.to(table.device, torch.int32), table, mode="sum")

    def scatter(self, per_bag: Tensor) -> Tensor:
        """The transpose of `sum`: each table row gets the sum over the bags that hold it."""
        bags, offsets = self._transposed
        return embedding_bag(bags, per_bag.contiguous(), offsets, mode="sum")

    @cached_property
    def _transposed(self) -> tuple[Tensor, Tensor]:
        """The bags that hold each table row, concatenated, and each table row's offset in them."""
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
