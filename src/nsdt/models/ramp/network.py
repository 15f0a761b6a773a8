"""Gradient fine-tuning of the ramps' ends and the rules' weights. Other conditions stay fixed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeGuard

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from nsdt.models.ramp.binned import Array, Conditions, read_columns
from nsdt.rules.ramps import Exact, Ramp
from nsdt.training.network import Network, Penalty

MIN_WIDTH = 0.01  # in units of the ramp's initial width


class RampNetwork(Network):
    """Ramp rules as a network.

    Each ramp has its own coordinate, which is 0 where its initial truth is 0 and 1 where that is 1.
    Its middle and width are learned in this coordinate, so the feature's scale does not matter.
    """

    input_index: Tensor  # (n_ramps,): the input column that each ramp reads
    origin: Tensor  # (n_ramps,): the input value at coordinate 0
    unit: Tensor  # (n_ramps,): the change of input from coordinate 0 to 1; negative for "below"
    bounds: Tensor  # (2, n_ramps): the coordinates of the column's training range
    missing_truth: Tensor  # (n_ramps,)
    rule_ramps: Tensor  # (most ramps in a rule, n_rules): indices of ramps, padded with n_ramps
    signs: Tensor  # (n_rules,): the sign that monotonicity requires of each weight, or 0

    def __init__(
        self, rules: Sequence[Conditions], weights: Array, signs: Sequence[int | None], l2: float
    ) -> None:
        super().__init__()
        self.rules, self.l2 = rules, l2
        self.ramps = {  # by the index of the rule, and the position in it
            (rule, position): condition
            for rule, conditions in enumerate(rules)
            for position, condition in enumerate(conditions)
            if _is_trainable(condition)
        }
        ramps = list(self.ramps.values())
        self.columns = list({ramp.column.name: ramp.column for ramp in ramps}.values())
        # Inputs are centred and divided by a ramp's width, so that float32 is precise enough.
        self.scales = {ramp.column.name: ramp.high - ramp.low for ramp in ramps}

        zeros, ones = np.array([_ends(ramp) for ramp in ramps]).reshape(-1, 2).T  # (n_ramps,) each
        ranges = np.array([[r.column.low, r.column.high] for r in ramps]).reshape(-1, 2).T
        scales = np.array([self.scales[ramp.column.name] for ramp in ramps])
        buffers = {
            "input_index": np.array([self.columns.index(r.column) for r in ramps], dtype=np.int64),
            "origin": (zeros - [ramp.column.usual for ramp in ramps]) / scales,
            "unit": (ones - zeros) / scales,
            "bounds": np.sort((ranges - zeros) / (ones - zeros), axis=0),
            "missing_truth": np.array([ramp.missing for ramp in ramps]),
            "rule_ramps": self._rule_ramps(),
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
        """Return the scaled values, and whether all of each rule's fixed conditions hold.

        Their shapes are (n_rows, n_columns) and (n_rows, n_rules).
        """
        values = np.empty((len(frame), len(self.columns)), dtype=np.float32)
        for index, column in enumerate(self.columns):
            clipped = column.read(frame[column.name]).clip(column.low, column.high)
            values[:, index] = ((clipped - column.usual) / self.scales[column.name]).clip(-1e9, 1e9)

        fixed = [
            (rule, condition)
            for rule, conditions in enumerate(self.rules)
            for condition in conditions
            if not _is_trainable(condition)
        ]
        cells = read_columns((condition for _, condition in fixed), frame)
        gates = np.ones((len(self.rules), len(frame)), dtype=bool)
        for rule, condition in fixed:
            gates[rule] &= condition.truth(cells[condition.column.name]) > 0.5
        return values, np.ascontiguousarray(gates.T)

    def forward(self, values: Tensor, gates: Tensor) -> Tensor:
        zero, one = self._learned_ends()
        slope = 1 / (self.unit * (one - zero))
        offset = -(self.origin + self.unit * zero) * slope
        x = values.T.contiguous().index_select(0, self.input_index)  # (n_ramps, n_rows)
        has_missing = bool(values.isnan().any())
        filled = x.nan_to_num() if has_missing else x
        truths = nn.functional.hardtanh(
            torch.addcmul(offset[:, None], filled, slope[:, None]), 0, 1
        )
        if has_missing:
            truths = torch.where(x.isnan(), self.missing_truth[:, None], truths)

        padded = torch.cat([truths, truths.new_ones(1, len(values))])  # (n_ramps + 1, n_rows)
        outputs = gates.T.contiguous().float()  # (n_rules, n_rows)
        for ramps in self.rule_ramps:
            outputs = outputs * padded.index_select(0, ramps)
        return self._constrained_weights() @ outputs + self.bias

    def training_output(
        self, inputs: list[Tensor], step: int, progress: float
    ) -> tuple[Tensor, dict[str, Penalty]]:
        weights = self._constrained_weights()
        penalty = nn.functional.huber_loss(weights, torch.zeros_like(weights), reduction="sum")
        return self(*inputs), {"l2": Penalty(self.l2, penalty)}

    @torch.no_grad()
    def to_rules(self) -> tuple[list[Conditions], Array]:
        """Return the rules with their learned ramps, and the intercept followed by the weights."""
        learned = torch.stack(self._learned_ends(), dim=1).double().numpy()  # (n_ramps, 2)
        rules = [list(rule) for rule in self.rules]
        for ((rule, position), ramp), coordinates in zip(self.ramps.items(), learned, strict=True):
            zero, one = _ends(ramp)
            ends = zero + coordinates * (one - zero)
            if ramp.column.is_date:  # float32 may overshoot, and no date follows 9999-12-31
                ends = ends.clip(ramp.column.low, ramp.column.high)
            low, high = sorted(ends.tolist())
            rules[rule][position] = replace(ramp, low=low, high=high)
        weights = torch.cat([self.bias, self._constrained_weights()]).double().numpy()
        return [tuple(rule) for rule in rules], weights

    def _rule_ramps(self) -> Array:
        per_rule: list[list[int]] = [[] for _ in self.rules]
        for index, (rule, _) in enumerate(self.ramps):
            per_rule[rule].append(index)
        shape = (max(map(len, per_rule)), len(self.rules))
        padded = np.full(shape, len(self.ramps), dtype=np.int64)
        for rule, indices in enumerate(per_rule):
            padded[: len(indices), rule] = indices
        return padded

    def _learned_ends(self) -> tuple[Tensor, Tensor]:
        """Return the coordinates where each ramp is 0 and 1, within its column's range."""
        lowest, highest = self.bounds
        half_width = self.log_widths.clamp(-4, 4).exp() / 2
        zero = (self.middles - half_width).clamp(lowest, highest - MIN_WIDTH)
        one = (self.middles + half_width).clamp(zero + MIN_WIDTH, highest)
        return zero, one

    def _constrained_weights(self) -> Tensor:
        return self.weights * (self.weights * self.signs >= 0)


def _is_trainable(condition: Exact) -> TypeGuard[Ramp]:
    return isinstance(condition, Ramp) and condition.low < condition.high


def _ends(ramp: Ramp) -> tuple[float, float]:
    """Return the feature value where the truth is 0, and that where it is 1."""
    return (ramp.low, ramp.high) if ramp.operator == "above" else (ramp.high, ramp.low)
