"""The contributions of rules, in float64 and bounded memory.

Start at `Scorer._terms`. `FlatTables` and `JointTables` only make its products faster.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, reduce
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.rules.conditions import Exact, RampBatch
from nsdt.rules.rule import Rule, used_columns
from nsdt.table.columns import Floats, Reading

CHUNK_ROWS = 65_536  # bounds the memory
FEW_ROWS = 128  # up to here, the number of NumPy calls sets the time, and not the work per row
BLOCK_RULES = 4  # 32 bytes: the widest row that NumPy gathers without calling memmove
JOINT_CODES = 768  # a table of this many rows stays in the processor's first cache
KEPT_JOINT_CODES = 8

TNorm = Literal["product", "minimum", "lukasiewicz"]
# The truth of "a and b".
TNORMS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "product": np.multiply,
    "minimum": np.minimum,
    "lukasiewicz": lambda a, b: np.maximum(a + b - 1, 0),
}

ByColumn = dict[str, NDArray[Any]]
# Some rules' indices, and their (rows, rules) contributions.
Terms = tuple[NDArray[np.intp], Floats]
Table: TypeAlias = pd.DataFrame | Reading


class FlatTables:
    """For a few rows, where the number of NumPy calls sets the time: one lookup for everything."""

    def __init__(self, rules: Mapping[int, Rule]) -> None:
        self.indices = np.array(list(rules))
        self.weights = np.array([rule.weight for rule in rules.values()])
        self.firsts = np.cumsum([0, *(len(rule.conditions) for rule in rules.values())])[:-1]
        names, tables = zip(*(t for rule in rules.values() for t in _tables(rule)), strict=True)
        self.numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        self.columns = np.array([self.numbers[name] for name in names])
        self.offsets = np.cumsum([0, *map(len, tables[:-1])])
        self.table = np.concatenate(tables)

    def terms(self, codes: ByColumn) -> Iterator[Terms]:
        cells = np.array([codes[name] for name in self.numbers]).T  # (rows, columns)
        truths = self.table.take(cells[:, self.columns] + self.offsets)  # (rows, conditions)
        yield self.indices, np.multiply.reduceat(truths, self.firsts, axis=1) * self.weights


class JointTables:
    """For many rows, where the work per row sets the time: one lookup covers several conditions.

    Rules that use the same columns form a block. Its columns are packed into groups, and a group's
    table has a row for each combination of their codes.
    """

    def __init__(self, rules: Mapping[int, Rule]) -> None:
        by_column = defaultdict(list)
        for rule in rules.values():
            for name, table in _tables(rule):
                by_column[name].append(table)
        # Groups are packed in this order, the most used columns first, so that blocks share them.
        names = sorted(by_column, key=lambda name: -len(by_column[name]))
        self.merges = {name: _Merge.of(by_column[name]) for name in names}
        order = sorted(rules, key=lambda index: [name for name, _ in _tables(rules[index])])
        blocks = [order[start : start + BLOCK_RULES] for start in range(0, len(order), BLOCK_RULES)]
        self.blocks = [(np.array(b), self._groups([rules[index] for index in b])) for b in blocks]

    def terms(self, codes: ByColumn) -> Iterator[Terms]:
        """Each block overwrites the last one's contributions, to save allocating memory."""
        merged = {name: merge.apply(codes[name]) for name, merge in self.merges.items()}
        n_rows = len(next(iter(merged.values())))
        buffers = np.empty((2, n_rows * BLOCK_RULES))

        @lru_cache(KEPT_JOINT_CODES)  # neighbouring blocks share most of their groups
        def joint_codes(names: tuple[str, ...]) -> NDArray[np.intp]:
            joint = merged[names[0]]
            for name in names[1:]:
                joint = joint * len(self.merges[name].kept) + merged[name]
            return joint.astype(np.intp)

        for indices, (first, *others) in self.blocks:
            product, factor = buffers[:, : n_rows * len(indices)].reshape(2, n_rows, -1)
            # With mode="raise", take would write to a copy first.
            first.table.take(joint_codes(first.names), axis=0, out=product, mode="clip")
            for names, table in others:
                product *= table.take(joint_codes(names), axis=0, out=factor, mode="clip")
            yield indices, product

    def _groups(self, rules: list[Rule]) -> list["_Group"]:
        tables: dict[str, Floats] = {}  # (codes, rules)
        for i, rule in enumerate(rules):
            for name, table in _tables(rule):
                kept = table[self.merges[name].kept]
                tables.setdefault(name, np.ones((len(kept), len(rules))))[:, i] *= kept
        groups: list[_Group] = []
        for name, table in ((name, tables[name]) for name in self.merges if name in tables):
            fitting = [i for i, g in enumerate(groups) if len(g.table) * len(table) <= JOINT_CODES]
            if fitting:
                groups[fitting[0]] = groups[fitting[0]].joined(name, table)
            else:
                groups.append(_Group((name,), table))
        groups[0].table[:] *= np.array([rule.weight for rule in rules])
        return groups


class _Merge(NamedTuple):
    """Merges a column's codes that no condition tells apart, so that a group holds more columns."""

    kept: NDArray[np.intp]
    new_codes: NDArray[np.uint16] | None

    @classmethod
    def of(cls, tables: list[Floats]) -> "_Merge":
        truths = [of_code.tobytes() for of_code in np.transpose(tables)]  # quicker than axis=1
        _, kept, codes = np.unique(truths, return_index=True, return_inverse=True)
        if 4 * len(kept) > 3 * codes.size:  # too little gain to pay for a lookup per cell
            return cls(np.arange(codes.size), None)
        return cls(kept, codes.astype(np.uint16))

    def apply(self, codes: NDArray[Any]) -> NDArray[np.uint16]:
        return codes.astype(np.uint16) if self.new_codes is None else self.new_codes.take(codes)


class _Group(NamedTuple):
    names: tuple[str, ...]
    table: Floats  # (joint codes, rules)

    def joined(self, name: str, table: Floats) -> "_Group":
        pairs = self.table[:, None] * table
        return _Group((*self.names, name), pairs.reshape(-1, table.shape[1]))


def _tables(rule: Rule) -> list[tuple[str, Floats]]:
    return [(c.column.name, c.table) for c in rule.conditions if c.kind != "ramp"]


class Scorer:
    """Scores products without ramps by table lookups, and other rules condition by condition.

    Its rules have one weight each. For many outputs, use `of_truths` and `weighted_sums`.
    """

    def __init__(self, rules: Sequence[Rule], tnorm: TNorm = "product") -> None:
        self.columns, self.tnorm = used_columns(rules), tnorm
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
    def of_truths(cls, rules: Sequence[Rule], tnorm: TNorm = "product") -> Self:
        """Return a scorer whose contributions are the rules' truths, without the weights."""
        return cls([replace(rule, weight=1.0) for rule in rules], tnorm)

    def contributions(self, table: Table) -> Iterator[tuple[slice, NDArray[np.intp], Floats]]:
        """Yield rows, some rules' indices, and their (rows, rules) contributions.

        The next step overwrites the contributions, so copy what you keep.
        """
        for rows, chunk in _chunks(self.read(table)):
            for indices, terms in self._terms(chunk):
                yield rows, indices, terms

    def logits(self, table: Table, intercept: float, out: Floats) -> Floats:
        out[:] = intercept
        for rows, chunk in _chunks(self.read(table)):
            # Adding arrays of one shape is quicker than summing each along its short rows.
            by_width: dict[int, Any] = defaultdict(float)
            for indices, terms in self._terms(chunk):
                by_width[len(indices)] += terms
            for width, total in by_width.items():
                out[rows] += total @ np.ones(width)
        return out

    def weighted_sums(self, table: Table, weights: Floats) -> Floats:
        """Return (n_outputs, n_rows) scores. `weights` is a `weight_matrix`."""
        sums = np.tile(weights[0], (len(table), 1))
        for rows, indices, products in self.contributions(table):
            sums[rows] += products @ weights[1 + indices]
        return sums.T

    def outputs(self, table: Table) -> NDArray[np.float32]:
        """Return a row of ones above the contributions, as (1 + n_rules, n_rows)."""
        n_rules = len(self.with_ramps) + len(self.without_ramps)
        outputs = np.ones((1 + n_rules, len(table)), dtype=np.float32)
        for rows, indices, products in self.contributions(table):
            outputs[1 + indices, rows] = products.T
        return outputs

    def _terms(self, chunk: Reading) -> Iterator[Terms]:
        values = chunk.values
        if self.tnorm != "product":
            for index, rule in (self.without_ramps | self.with_ramps).items():
                truths = (c.truth(values[c.column.name]) for c in rule.conditions)
                yield np.array([index]), rule.weight * reduce(TNORMS[self.tnorm], truths)[:, None]
            return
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

    def read(self, table: Table) -> Reading:
        """Read the columns that the rules use, unless that has been done."""
        if isinstance(table, Reading):
            return table
        # For a few rows, taking each column out of the frame would cost more than the scoring.
        if (
            len(table) <= FEW_ROWS
            and self.all_numbers
            and (cells := table.to_numpy()).dtype == float
        ):
            by_name = dict(zip(table.columns.tolist(), cells.T, strict=True))
            return Reading(table.index, {name: by_name[name] for name in self.columns})
        return Reading.of(table, self.columns.values())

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


def _chunks(reading: Reading) -> Iterator[tuple[slice, Reading]]:
    for first in range(0, len(reading), CHUNK_ROWS):
        rows = slice(first, first + CHUNK_ROWS)
        yield rows, reading.take(rows) if len(reading) > CHUNK_ROWS else reading
