"""The fuzzy relational operators `le`, `gt` and `be` (section 3.1).

An operator is a `torch.nn.Module`. Its `forward(a, b)` maps two (n_pairs, d_embedding) tensors to
(n_pairs,) logits, whose sigmoid is the truth of `a op b`. Its constructor gets `d_embedding` and
`d_hidden` if it names them. A network builds one for each of `le`, `gt` and `be`.
"""

import inspect
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, embedding_bag

from nsdt.errors import InputError
from nsdt.models.settings import named_arguments, resolve


class MLP(nn.Module):
    """The paper's operator: one hidden layer on [a; b].

    That layer is held as one half per argument, so that `on_pairs` projects each embedding once,
    however many pairs it is in.
    """

    def __init__(self, *, d_embedding: int, d_hidden: int) -> None:
        super().__init__()
        self.left = nn.Linear(d_embedding, d_hidden, bias=False)
        self.right = nn.Linear(d_embedding, d_hidden)
        self.output = nn.Linear(d_hidden, 1)

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return self.head(self.left(a) + self.right(b))

    def head(self, hidden: Tensor) -> Tensor:
        return torch.matmul(hidden.relu_(), self.output.weight.view(-1)) + self.output.bias


class Bilinear(nn.Module):
    """aᵀWb + uᵀa + vᵀb + c, without a hidden layer."""

    def __init__(self, *, d_embedding: int) -> None:
        super().__init__()
        self.left = nn.Linear(d_embedding, d_embedding)  # aᵀW + vᵀ
        self.offset = nn.Linear(d_embedding, 1)  # uᵀa + c

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return (self.left(a) * b).sum(-1) + self.offset(a)[..., 0]


OPERATORS = {"mlp": MLP, "bilinear": Bilinear}


def operator_builder(setting: Any, d_embedding: int, d_hidden: int) -> Callable[[], nn.Module]:
    """Return what builds one operator, given the estimators' argument `operator`."""
    build = resolve(setting, "operator", OPERATORS)
    sizes = named_arguments(build, d_embedding=d_embedding, d_hidden=d_hidden)
    try:
        inspect.signature(build).bind(**sizes)
    except TypeError as error:
        raise InputError(
            f"cannot build the operator ({error}); its constructor gets only d_embedding and "
            "d_hidden, so give any other argument a default"
        ) from None
    return partial(build, **sizes)


def compare(operator: nn.Module, a: Tensor, b: Tensor) -> Tensor:
    """Map two (..., d_embedding) tensors to (...) logits."""
    if type(operator) is MLP:  # it takes any leading axes
        return operator(a, b)
    shape = a.shape[:-1]
    logits = operator(a.flatten(0, -2), b.flatten(0, -2))  # from (n_pairs, d_embedding)
    if not isinstance(logits, Tensor) or logits.numel() != shape.numel():
        raise InputError(
            f"{type(operator).__name__}.forward must return one logit per pair of embeddings: a "
            "tensor of shape (n_pairs,), from two of shape (n_pairs, d_embedding)"
        )
    return logits.reshape(shape)


def on_pairs(operator: nn.Module, a: Tensor, b: Tensor, pairs: "Bags") -> Tensor:
    """Return the (n_pairs,) logits of pairs, which index the rows of a and then those of b."""
    if type(operator) is MLP:  # a subclass may have another `forward`
        return operator.head(pairs.sum(torch.cat([operator.left(a), operator.right(b)])))
    both = embedding(pairs.index.to(a.device), torch.cat([a, b]))  # (n_pairs, 2, d_embedding)
    return compare(operator, both[:, 0], both[:, 1])


class Bags:
    """`Bags(index, len(table)).sum(table)` is `table[index].sum(1)`, in less time and memory."""

    def __init__(self, index: Tensor, n_table_rows: int) -> None:
        self.index, self.n_table_rows = index, n_table_rows  # (n_bags, indices per bag)

    def sum(self, table: Tensor) -> Tensor:
        if not table.is_cpu:
            return embedding_bag(self.index.to(table.device, torch.int32), table, mode="sum")
        if table.requires_grad:
            return _BagSum.apply(table, self)
        return _segment_sums(table, *self._flat)

    def scatter(self, per_bag: Tensor) -> Tensor:
        """The transpose of `sum`: each table row gets the sum over the bags that hold it."""
        return _segment_sums(per_bag.contiguous(), *self._transposed)

    @cached_property
    def _flat(self) -> tuple[Tensor, Tensor]:
        """The table rows of each bag, concatenated, and each bag's offset in them."""
        offsets = torch.arange(0, self.index.numel() + 1, self.index.shape[1], device="cpu")
        return self.index.int().flatten(), offsets.int()

    @cached_property
    def _transposed(self) -> tuple[Tensor, Tensor]:
        """The bags that hold each table row, concatenated, and each table row's offset in them."""
        # Sorting keys of (table row, bag) is quicker than a stable argsort.
        n_bits = len(self.index).bit_length()
        dtype: Any = np.int32 if self.n_table_rows << n_bits < 2**31 else np.int64
        keys = self.index.numpy().astype(dtype) << n_bits
        keys = np.sort(keys | np.arange(len(keys), dtype=dtype)[:, None], axis=None)
        offsets = keys.searchsorted(np.arange(self.n_table_rows + 1, dtype=dtype) << n_bits)
        return torch.from_numpy(keys & (2**n_bits - 1)), torch.from_numpy(offsets.astype(dtype))


def _segment_sums(table: Tensor, rows: Tensor, offsets: Tensor) -> Tensor:
    """Row i of the result is `table[rows[offsets[i] : offsets[i + 1]]].sum(0)`."""
    return embedding_bag(rows, table, offsets, mode="sum", include_last_offset=True)


class _BagSum(torch.autograd.Function):
    """The gradient is a bag sum too. On a CPU, that is far quicker than torch's own backward."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, bags: Bags) -> Tensor:
        ctx.bags = bags
        return bags.sum(table.detach())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.bags.scatter(gradient), None
