"""Rows as the tensors that batches take."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from nsdt.table.rows import Rows


def tensors(rows: Rows, *inputs: NDArray[Any]) -> tuple[list[Tensor], Tensor, Tensor]:
    """Return the network's inputs, the labels and the weights."""
    return list(map(torch.from_numpy, inputs)), torch.tensor(rows.y), torch.tensor(rows.weight)
