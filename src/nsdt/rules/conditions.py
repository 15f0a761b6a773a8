"""A condition maps one column's values to truths between 0 and 1."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from nsdt.rules.ramps import Exact
from nsdt.rules.text import ranges_text, set_text, uniform_text
from nsdt.tabular.columns import CategoricalColumn, Column, Floats, NumericColumn

MEMBERSHIP_CUTOFF = 0.9  # the paper's cut-off for a level to belong to a decoded set


def _check_table(table: Floats, column: Column) -> None:
    if len(table) != column.n_codes or not ((table >= 0) & (table <= 1)).all():
        raise ValueError(f"{column.name!r} needs one truth between 0 and 1 per bin or level")


@dataclass(frozen=True)
class BinTable:
    """A numeric node of the paper: one truth per bin."""

    column: NumericColumn
    operator: Literal["le", "gt"]
    truths: tuple[float, ...]
    missing: float
    node: int  # in NSDT, rules share nodes
    kind: Literal["bins"] = "bins"

    def __post_init__(self) -> None:
        _check_table(self.table, self.column)

    @cached_property
    def table(self) -> Floats:
        """One truth per code of the column."""
        return np.array([*self.truths, self.missing])

    def truth(self, values: NDArray[Any]) -> Floats:
        """Return the truth of each value that `column.read` gave."""
        return self.table.take(self.column.encode(values))

    def crisp(self) -> Self:
        *truths, missing = (self.table > 0.5).astype(float).tolist()
        return replace(self, truths=tuple(truths), missing=missing)

    @property
    def decoded_bin(self) -> int:
        """The paper's decoding: the bin whose truth is nearest 0.5."""
        return int(np.abs(self.table[:-1] - 0.5).argmin())

    @property
    def decoded(self) -> str:
        """The paper's threshold, as the upper end of the decoded bin."""
        return self.column.format((*self.column.edges, self.column.high)[self.decoded_bin])

    @property
    def valid(self) -> bool:
        """Whether all truths on one side of the decoded bin are higher, and all others lower."""
        falling = self.table[:-1] if self.operator == "le" else -self.table[:-1]
        cut = self.decoded_bin
        lower, higher = falling[:cut], falling[cut + 1 :]
        return bool((lower > falling[cut]).all() and (higher < falling[cut]).all())

    @property
    def reading(self) -> str:
        """The condition as text: the values at which its truth is above 0.5."""
        true_bins = [truth > 0.5 for truth in self.truths]
        if len(set(true_bins)) > 1:
            return ranges_text(self.column, true_bins)
        exceptions = ["missing"] if (self.missing > 0.5) != true_bins[0] else []
        return uniform_text(self.column, true_bins[0], self.table.tolist(), exceptions)

    @property
    def softness(self) -> str:
        """As text, how far the truths are from 0 and 1."""
        column = self.column
        bounds = (column.low, *column.edges, column.high)
        unsure = [i for i, truth in enumerate(self.truths) if 0.25 < truth < 0.75]
        span = [bounds[unsure[0]], bounds[unsure[-1] + 1]] if unsure else []
        ends = f"truth {self.truths[0]:.2f}→{self.truths[-1]:.2f}"
        fade = [f"unsure over {'…'.join(map(column.format, span))}"] if span else []
        return ", ".join([ends, *fade, f"missing {self.missing:.2f}"])

    def __str__(self) -> str:
        return f"{self.reading}  [{self.softness}]"


@dataclass(frozen=True)
class LevelTable:
    """A categorical node of the paper: one truth per level."""

    column: CategoricalColumn
    truths: tuple[float, ...]
    other: float  # for levels that were rare or absent in training
    missing: float
    node: int
    kind: Literal["levels"] = "levels"

    def __post_init__(self) -> None:
        _check_table(self.table, self.column)

    @property
    def operator(self) -> str:
        return "be"

    @cached_property
    def table(self) -> Floats:
        return np.array([*self.truths, self.other, self.missing])

    def truth(self, values: NDArray[Any]) -> Floats:
        return self.table.take(values)

    def crisp(self) -> Self:
        *truths, other, missing = (self.table > 0.5).astype(float).tolist()
        return replace(self, truths=tuple(truths), other=other, missing=missing)

    @property
    def decoded(self) -> tuple[str, ...]:
        """The paper's set: the levels with a truth above 0.9."""
        pairs = zip(self.column.levels, self.truths, strict=True)
        return tuple(level for level, truth in pairs if truth > MEMBERSHIP_CUTOFF)

    @property
    def valid(self) -> bool:
        """Whether every level is clearly in or clearly out."""
        return bool(((self.table > MEMBERSHIP_CUTOFF) | (self.table < 0.1)).all())

    @property
    def levels(self) -> tuple[str, ...]:
        """The levels that `reading` lists."""
        pairs = zip(self.column.levels, self.truths, strict=True)
        return tuple(level for level, truth in pairs if (truth > 0.5) != self._is_negated)

    @property
    def reading(self) -> str:
        if self.levels:
            inside = [truth > 0.5 for truth in self.truths]
            return set_text(self.column, inside, negate=self._is_negated)
        flags = {"a rare level": self.other > 0.5, "missing": self.missing > 0.5}
        exceptions = [words for words, flag in flags.items() if flag != self._is_negated]
        return uniform_text(self.column, self._is_negated, self.table.tolist(), exceptions)

    @cached_property
    def _is_negated(self) -> bool:
        """Of "in" and "not in", prefer the one that is right for unlisted levels too.

        If that would list more than five levels, take the shorter one.
        """
        inside = [truth > 0.5 for truth in self.truths]
        mostly_true, exact = 2 * sum(inside) > len(inside), self.other > 0.5
        is_mixed = any(is_in != mostly_true for is_in in inside)
        return exact if is_mixed and sum(is_in != exact for is_in in inside) <= 5 else mostly_true

    @property
    def softness(self) -> str:
        true = [truth for truth in self.truths if truth > 0.5]
        false = [truth for truth in self.truths if truth <= 0.5]
        parts = [f"true ≥ {min(true):.2f}"] if true else []
        parts += [f"false ≤ {max(false):.2f}"] if false else []
        return ", ".join([*parts, f"other {self.other:.2f}", f"missing {self.missing:.2f}"])

    def __str__(self) -> str:
        return f"{self.reading}  [{self.softness}]"


Condition = BinTable | LevelTable | Exact
