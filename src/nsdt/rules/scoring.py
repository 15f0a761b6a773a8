"""Rule outputs for many rows: exact in float64, quick, and in bounded memory.

Rules that use the same columns go into one block. A block multiplies its tables together, several
columns at a time, so that a row costs a few lookups instead of one per condition.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nsdt.rules.ramps import Ramp
from nsdt.rules.rule import Rule
from nsdt.tabular.columns import Column, Floats

if TYPE_CHECKING:  # loading a model does not wait for pandas
    import pandas as pd

# Sized so that what is being multiplied stays in the processor's cache.
CHUNK_ROWS = 65_536
BLOCK_ROWS = 1024
BLOCK_RULES = 32
JOINT_CODES = 768
FEW_ROWS = 64

ByColumn = dict[str, NDArray[Any]]


class Scorer:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self.weights = np.array([rule.weight for rule in rules])
        conditions = [condition for rule in rules for condition in rule.conditions]
        self.columns: dict[str, Column] = {c.column.name: c.column for c in conditions}
        self.all_numbers = all(c.type == "numeric" and not c.is_date for c in self.columns.values())
        self.coded = {c.column.name for c in conditions if c.kind != "ramp"}
        order = sorted(
            range(len(rules)), key=lambda i: [c.column.name for c in rules[i].conditions]
        )
        # Most categorical columns treat rare and missing as some level: fewer codes pack tighter.
        self.merges = {
            name: _Merge(
                [c.table for c in conditions if c.kind != "ramp" and c.column.name == name]
            )
            for name, column in self.columns.items()
            if column.type == "categorical"
        }
        self.blocks = [
            _Block(rules, order[start : start + BLOCK_RULES], self.merges)
            for start in range(0, len(rules), BLOCK_RULES)
        ]

    def outputs(self, frame: pd.DataFrame) -> Iterator[tuple[slice, NDArray[np.intp], Floats]]:
        """Yield rows, some rules' places, and their (rows, rules) products of truths."""
        for first in range(0, len(frame), CHUNK_ROWS):
            chunk = frame.iloc[first : first + CHUNK_ROWS] if len(frame) > CHUNK_ROWS else frame
            values = self._read(chunk)
            codes = {name: self.columns[name].encode(values[name]) for name in self.coded}
            codes |= {name: merge.codes.take(codes[name]) for name, merge in self.merges.items()}
            for block in self.blocks:
                for start, outputs in block.outputs(values, codes, len(chunk)):
                    yield slice(first + start, first + start + len(outputs)), block.places, outputs

    def logits(self, frame: pd.DataFrame, intercept: float, out: Floats) -> Floats:
        out[:] = intercept
        for rows, places, outputs in self.outputs(frame):
            out[rows] += outputs @ self.weights[places]
        return out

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


class _Merge:
    """Joins the codes of a column that no condition tells apart."""

    def __init__(self, tables: list[Floats]) -> None:
        _, self.kept, codes = np.unique(tables, axis=1, return_index=True, return_inverse=True)
        self.codes = codes.ravel().astype(np.uint8)


class _Block:
    def __init__(self, rules: Sequence[Rule], places: list[int], merges: dict[str, _Merge]) -> None:
        self.places = np.array(places)
        self.ramps: dict[int, list[Ramp]] = defaultdict(list)
        tables: dict[str, Floats] = {}  # (codes, rules)
        for i, place in enumerate(places):
            for condition in rules[place].conditions:
                if condition.kind == "ramp":
                    self.ramps[i].append(condition)
                else:
                    ones = np.ones((condition.column.n_codes, len(places)))
                    tables.setdefault(condition.column.name, ones)[:, i] *= condition.table

        tables |= {name: tables[name][merges[name].kept] for name in tables.keys() & merges}
        self.groups: list[_Group] = []
        for name, table in sorted(tables.items(), key=lambda item: -len(item[1])):
            roomy = [group for group in self.groups if len(group.table) * len(table) <= JOINT_CODES]
            if roomy:
                roomy[0].join(name, table)
            else:
                self.groups.append(_Group(name, table))

    def outputs(
        self, values: ByColumn, codes: ByColumn, n_rows: int
    ) -> Iterator[tuple[int, Floats]]:
        lookups = [(group.table, group.joint_codes(codes)) for group in self.groups]
        ramps = np.ones((len(self.places), n_rows)) if self.ramps else None
        if ramps is not None:
            for i, conditions in self.ramps.items():
                for ramp in conditions:
                    ramps[i] *= ramp.truth(values[ramp.column.name])
        for start in range(0, n_rows, BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            factors = (table.take(joint[rows], axis=0, mode="clip") for table, joint in lookups)
            product = next(factors) if ramps is None else ramps[:, rows].T
            for factor in factors:
                product *= factor
            yield start, product


class _Group:
    """A few columns, with one table row for each combination of their codes."""

    def __init__(self, name: str, table: Floats) -> None:
        self.first, self.table = name, table
        self.others: list[tuple[str, np.uint16]] = []

    def join(self, name: str, table: Floats) -> None:
        self.others.append((name, np.uint16(len(table))))
        self.table = (self.table[:, None] * table).reshape(-1, table.shape[1])

    def joint_codes(self, codes: ByColumn) -> NDArray[Any]:
        joint = codes[self.first]
        for name, n_codes in self.others:
            joint = joint * n_codes + codes[name]
        return joint
