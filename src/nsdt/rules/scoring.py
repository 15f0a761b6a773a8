"""Rules' contributions for many rows: exact in float64, quick, and in bounded memory."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from nsdt.rules.lookups import ByColumn, FlatTables, JointTables, Terms
from nsdt.rules.ramps import Exact, RampBatch
from nsdt.rules.rule import Rule, used_columns
from nsdt.tabular.columns import Floats

if TYPE_CHECKING:  # loading a model does not wait for pandas
    import pandas as pd

CHUNK_ROWS = 65_536
FEW_ROWS = 128


class Scorer:
    """Scores rules without ramps by table lookups, and the others condition by condition.

    Its rules have one weight each. For many outputs, use `of_truths` and `weighted_sums`.
    """

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.columns = used_columns(rules)
        self.all_numbers = all(
            c.type == "numeric" and c.reads_floats_unchanged for c in self.columns.values()
        )
        # Summed in an order of their own, so that renumbering rules changes no digit of a score.
        ordered = sorted(enumerate(rules), key=lambda pair: _sort_key(pair[1]))
        self.with_ramps = {
            i: rule for i, rule in ordered if any(c.kind == "ramp" for c in rule.conditions)
        }
        self.without_ramps = {i: rule for i, rule in ordered if i not in self.with_ramps}
        self.binned_columns = {
            c.column.name for rule in self.without_ramps.values() for c in rule.conditions
        }

    @classmethod
    def of_truths(cls, rules: Sequence[Rule]) -> Self:
        """Return a scorer whose contributions are the products of truths, without the weights."""
        return cls([replace(rule, weight=1.0) for rule in rules])

    def contributions(
        self, frame: pd.DataFrame
    ) -> Iterator[tuple[slice, NDArray[np.intp], Floats]]:
        """Yield rows, some rules' indices, and their (rows, rules) contributions.

        The next step overwrites the contributions, so copy what you keep.
        """
        for rows, chunk in _chunks(frame):
            for indices, terms in self._terms(chunk):
                yield rows, indices, terms

    def logits(self, frame: pd.DataFrame, intercept: float, out: Floats) -> Floats:
        out[:] = intercept
        for rows, chunk in _chunks(frame):
            # Adding arrays of one shape is quicker than summing each along its short rows.
            by_width: dict[int, Any] = defaultdict(float)
            for indices, terms in self._terms(chunk):
                by_width[len(indices)] += terms
            for width, total in by_width.items():
                out[rows] += total @ np.ones(width)
        return out

    def weighted_sums(self, frame: pd.DataFrame, weights: Floats) -> Floats:
        """Return (n_outputs, n_rows) scores. `weights` is a `weight_matrix`."""
        sums = np.tile(weights[0], (len(frame), 1))
        for rows, indices, products in self.contributions(frame):
            sums[rows] += products @ weights[1 + indices]
        return sums.T

    def outputs(self, frame: pd.DataFrame) -> NDArray[np.float32]:
        """Return a row of ones above the contributions, as (1 + n_rules, n_rows)."""
        n_rules = len(self.with_ramps) + len(self.without_ramps)
        outputs = np.ones((1 + n_rules, len(frame)), dtype=np.float32)
        for rows, indices, products in self.contributions(frame):
            outputs[1 + indices, rows] = products.T
        return outputs

    def _terms(self, chunk: pd.DataFrame) -> Iterator[Terms]:
        values = self._read(chunk)
        if self.without_ramps:
            codes = {name: self.columns[name].encode(values[name]) for name in self.binned_columns}
            yield from (self._flat if len(chunk) <= FEW_ROWS else self._joint).terms(codes)
        is_batched = bool(self.with_ramps) and len(chunk) <= FEW_ROWS
        ramp_truths = iter(self._ramps.truths(values) if is_batched else ())
        for index, rule in self.with_ramps.items():
            product: Any = rule.weight
            for condition in rule.conditions:
                if is_batched and condition.kind == "ramp":
                    product *= next(ramp_truths)
                else:
                    product *= condition.truth(values[condition.column.name])
            yield np.array([index]), product[:, None]

    def _read(self, frame: pd.DataFrame) -> ByColumn:
        # For a few rows, taking each column out of the frame would cost more than the scoring.
        if (
            len(frame) <= FEW_ROWS
            and self.all_numbers
            and (cells := frame.to_numpy()).dtype == float
        ):
            by_name = dict(zip(frame.columns.tolist(), cells.T, strict=True))
            return {name: by_name[name] for name in self.columns}
        return {name: column.read(frame[name]) for name, column in self.columns.items()}

    @cached_property
    def _ramps(self) -> RampBatch:
        conditions = (c for rule in self.with_ramps.values() for c in rule.conditions)
        return RampBatch([c for c in conditions if c.kind == "ramp"])

    @cached_property
    def _flat(self) -> FlatTables:
        return FlatTables(self.without_ramps)

    @cached_property
    def _joint(self) -> JointTables:
        return JointTables(self.without_ramps)


def _sort_key(rule: Rule) -> tuple[float, list[str]]:
    return rule.weight, [c.reading for c in rule.conditions if isinstance(c, Exact)]


def _chunks(frame: pd.DataFrame) -> Iterator[tuple[slice, pd.DataFrame]]:
    for first in range(0, len(frame), CHUNK_ROWS):
        rows = slice(first, first + CHUNK_ROWS)
        yield rows, frame.iloc[rows] if len(frame) > CHUNK_ROWS else frame
