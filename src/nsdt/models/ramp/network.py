"""Gradient fine-tuning of the ramps' ends and the rules' weights. Sets stay as they are."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from nsdt.models.ramp.sample import Array, Conditions, read_columns
from nsdt.rules.ramps import Ramp
from nsdt.training.network import Network, Penalty


class RampNetwork(Network):
    """Ends move in units of the ramp's first width, so a feature's scale does not matter."""

    place: Tensor  # (ramps,): the input that a ramp reads
    origin: Tensor  # where it was 0 at the start, and how far from there it reached 1
    reach: Tensor
    limits: Tensor  # (2, ramps): the column's range, in those units
    missing: Tensor
    members: Tensor  # (most ramps of a rule, rules): one past the last ramp stands for 1
    signs: Tensor

    def __init__(
        self, rules: Sequence[Conditions], weights: Array, signs: Sequence[Any], l2: float
    ) -> None:
        super().__init__()
        self.rules, self.l2 = rules, l2
        numbers = [(r, i) for r, rule in enumerate(rules) for i, c in enumerate(rule) if _moves(c)]
        self.numbers = {position: number for number, position in enumerate(numbers)}
        ramps = [c for rule in rules for c in rule if isinstance(c, Ramp) and _moves(c)]
        self.columns = list({ramp.column.name: ramp.column for ramp in ramps}.values())
        self.scales = {ramp.column.name: ramp.high - ramp.low for ramp in ramps}

        ends = np.array([_ends(ramp) for ramp in ramps]).reshape(-1, 2)
        ranges = np.array([[r.column.low, r.column.high] for r in ramps]).reshape(-1, 2)
        scale = np.array([self.scales[ramp.column.name] for ramp in ramps])
        reach = ends[:, 1] - ends[:, 0]
        per_rule = [
            [n for (r, _), n in self.numbers.items() if r == rule] for rule in range(len(rules))
        ]
        depth = max(map(len, per_rule))
        buffers = {
            "place": np.array([self.columns.index(ramp.column) for ramp in ramps], dtype=np.int64),
            "origin": (ends[:, 0] - [ramp.column.usual for ramp in ramps]) / scale,
            "reach": reach / scale,
            "limits": np.sort((ranges.T - ends[:, 0]) / reach, axis=0),
            "missing": np.array([ramp.missing for ramp in ramps]),
            "members": np.array(
                [m + [len(ramps)] * (depth - len(m)) for m in per_rule], np.int64
            ).T,
            "signs": np.array(signs, dtype=float),
        }
        for name, values in buffers.items():
            tensor = torch.from_numpy(values)
            self.register_buffer(name, tensor.float() if tensor.is_floating_point() else tensor)
        self.middles = nn.Parameter(torch.full((len(ramps),), 0.5))
        self.log_widths = nn.Parameter(torch.zeros(len(ramps)))
        self.weights = nn.Parameter(torch.tensor(weights[1:], dtype=torch.float32))
        self.bias = nn.Parameter(torch.tensor(weights[:1], dtype=torch.float32))

    def inputs(self, frame: pd.DataFrame) -> tuple[Array, Array]:
        """Return (rows, columns) scaled values, and (rows, rules) products of fixed conditions."""
        values = np.empty((len(frame), len(self.columns)), dtype=np.float32)
        for place, column in enumerate(self.columns):
            inside = column.read(frame[column.name]).clip(column.low, column.high)
            values[:, place] = ((inside - column.usual) / self.scales[column.name]).clip(-1e9, 1e9)
        gates = np.ones((len(self.rules), len(frame)), dtype=bool)
        fixed = [(r, c) for r, rule in enumerate(self.rules) for c in rule if not _moves(c)]
        cells = read_columns((condition for _, condition in fixed), frame)
        for rule, condition in fixed:
            gates[rule] &= condition.truth(cells[condition.column.name]) > 0.5
        return values, np.ascontiguousarray(gates.T)

    def forward(self, values: Tensor, gates: Tensor) -> Tensor:
        zero, one = self._ends()
        x = values.T.contiguous().index_select(0, self.place)  # (ramps, batch)
        slope = 1 / (self.reach * (one - zero))
        offset = -(self.origin + self.reach * zero) * slope
        has_gaps = bool(values.isnan().any())
        truths = nn.functional.hardtanh(
            torch.addcmul(offset[:, None], x.nan_to_num() if has_gaps else x, slope[:, None]), 0, 1
        )
        if has_gaps:
            truths = torch.where(x.isnan(), self.missing[:, None], truths)
        padded = torch.cat([truths, truths.new_ones(1, len(values))])
        factors = (padded.index_select(0, members) for members in self.members)
        outputs = reduce(torch.mul, factors, gates.T.contiguous().float())  # (rules, batch)
        return self._weights() @ outputs + self.bias

    def training_output(
        self, inputs: list[Tensor], step: int, progress: float
    ) -> tuple[Tensor, dict[str, Penalty]]:
        weights = self._weights()
        size = nn.functional.huber_loss(weights, torch.zeros_like(weights), reduction="sum")
        return self(*inputs), {"l2": Penalty(self.l2, size)}

    @torch.no_grad()
    def tuned(self) -> tuple[list[Conditions], Array]:
        """Return the rules with their ramps moved, and the intercept and weights."""
        moved = torch.stack(self._ends(), dim=1).double().numpy()
        rules = [list(rule) for rule in self.rules]
        for (rule, i), number in self.numbers.items():
            ramp = rules[rule][i]
            assert isinstance(ramp, Ramp)
            zero, one = _ends(ramp)
            ends = zero + moved[number] * (one - zero)
            if ramp.column.is_date:  # float32 may overshoot, and 9999-12-31 has nothing after it
                ends = ends.clip(ramp.column.low, ramp.column.high)
            low, high = sorted(ends.tolist())
            rules[rule][i] = replace(ramp, low=low, high=high)
        return list(map(tuple, rules)), torch.cat([self.bias, self._weights()]).double().numpy()

    def _ends(self) -> tuple[Tensor, Tensor]:
        """Where each ramp is 0 and 1, kept within the range that its column has."""
        half, (lowest, highest) = self.log_widths.clamp(-4, 4).exp() / 2, self.limits
        zero = (self.middles - half).clamp(lowest, highest - 0.01)
        return zero, (self.middles + half).clamp(zero + 0.01, highest)

    def _weights(self) -> Tensor:
        return self.weights * (self.weights * self.signs >= 0)


def _moves(condition: Any) -> bool:
    return isinstance(condition, Ramp) and condition.low < condition.high


def _ends(ramp: Ramp) -> tuple[float, float]:
    """Where the truth is 0, and where it is 1."""
    return (ramp.low, ramp.high) if ramp.operator == "above" else (ramp.high, ramp.low)
