"""What the Lightning module needs of a network."""

from typing import Any, NamedTuple

from torch import Tensor, nn

from nsdt.table.objectives import Logistic, Objective


class Penalty(NamedTuple):
    """A term of the loss. Its value is logged before it is multiplied by its weight."""

    weight: float
    value: Tensor


class Network(nn.Module):
    """`forward(*inputs)` returns scores of shape (n_rows,), or (n_rows, n_classes)."""

    objective: Objective = Logistic()
    n_members = (
        1  # of an ensemble, whose `training_output` has that many scores for each row in turn
    )

    def training_output(
        self, inputs: list[Tensor], step: int, progress: float
    ) -> tuple[Tensor, dict[str, Penalty]]:
        """Return the scores, and the terms to add to the loss. `progress` runs from 0 to 1."""
        return self(*inputs), {}

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        """Return the optimizer's groups. Biases and norms get no weight decay."""
        parameters = list(self.parameters())
        return [
            {"params": [p for p in parameters if p.ndim > 1]},
            {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
        ]
