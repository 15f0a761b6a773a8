"""Scoring rules whose conditions are all tables: one way for many rows, and one for a few."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsdt.rules.rule import Rule
from nsdt.tabular.columns import Floats

BLOCK_RULES = 4  # 32 bytes: the widest row that NumPy gathers without calling memmove
JOINT_CODES = 768  # a table of this many rows stays in the processor's first cache
KEPT_JOINT_CODES = 8

ByColumn = dict[str, NDArray[Any]]
Terms = tuple[
    NDArray[np.intp], Floats
]  # some rules' indices, and their (rows, rules) contributions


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
        self.merges = {name: _Merge.of(tables) for name, tables in by_column.items()}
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
        for name, table in sorted(tables.items(), key=lambda item: -len(item[1])):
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
        _, kept, codes = np.unique(tables, axis=1, return_index=True, return_inverse=True)
        if 4 * len(kept) > 3 * codes.size:  # too little gain to pay for a lookup per cell
            return cls(np.arange(codes.size), None)
        return cls(kept, codes.ravel().astype(np.uint16))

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
