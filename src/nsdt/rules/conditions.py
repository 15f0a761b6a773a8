"""A condition maps the values of one column to truths between 0 and 1."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from nsdt.rules.text import quoted, ranges_text, set_text, uniform_text
from nsdt.table.columns import CategoricalColumn, Column, Floats, NumericColumn


@dataclass(frozen=True)
class Ramp:
    """Truth runs in a straight line between `low` and `high`: up if above, down if below.

    It is 0 for the column's special values.
    """

    column: NumericColumn
    operator: Literal["above", "below"]
    low: float
    high: float  # equal to `low` for a step, which is false at that value
    missing: float
    kind: Literal["ramp"] = "ramp"
    decoded: ClassVar[None] = None
    valid: ClassVar[None] = None

    def __post_init__(self) -> None:
        if not (0 <= self.high - self.low < math.inf and 0 <= self.missing <= 1):
            raise ValueError("a ramp needs low ≤ high, and a truth between 0 and 1 for missing")
        self.column.check_range(self.low, self.high)

    def truth(self, values: NDArray[Any]) -> Floats:
        """Return the truth of each value that `column.read` gave."""
        with np.errstate(over="ignore"):
            rise = values - self.low if self.operator == "above" else self.high - values
            rise = rise / (self.high - self.low) if self.high > self.low else np.sign(rise)
        truths = rise.clip(0, 1, out=rise)
        truths[np.isnan(values)] = self.missing
        for code in self.column.special:
            truths[values == code] = 0
        return truths

    def with_usual_for_missing(self) -> Self:
        return replace(self, missing=self.truth(np.array([self.column.usual])).item())

    def crisp(self) -> Self:
        middle = self.low / 2 + self.high / 2
        return replace(self, low=middle, high=middle, missing=float(self.missing > 0.5))

    @property
    def reading(self) -> str:
        ends = "…".join(map(self.column.format, (self.low, self.high)))
        return f"{quoted(self.column.name)} {self.operator} {ends}"

    @property
    def softness(self) -> str:
        return _missing_text(self.missing, self.with_usual_for_missing().missing)

    def __str__(self) -> str:
        return f"{self.reading} [{self.softness}]" if self.softness else self.reading


@dataclass(frozen=True)
class LevelSet:
    """True or false by whether the level is listed. A rare or unseen level is never listed."""

    column: CategoricalColumn
    operator: Literal["in", "not in"]
    levels: tuple[str, ...]
    missing: float
    kind: Literal["set"] = "set"
    decoded: ClassVar[None] = None
    valid: ClassVar[None] = None

    def __post_init__(self) -> None:
        if not set(self.levels) <= set(self.column.levels) or self.missing not in (0, 1):
            raise ValueError("a set needs levels of its column, and 0 or 1 for missing")

    @cached_property
    def table(self) -> Floats:
        """One truth per code of the column."""
        listed = np.array([*map(set(self.levels).__contains__, self.column.levels), False])
        return np.append(listed == (self.operator == "in"), float(self.missing))

    def truth(self, values: NDArray[Any]) -> Floats:
        return self.table.take(values)

    def with_usual_for_missing(self) -> Self:
        return replace(self, missing=self._holds(self.column.usual))

    def crisp(self) -> Self:
        return self

    @property
    def reading(self) -> str:
        if not self.levels:
            holds = self.operator == "not in"
            exceptions = [] if self.missing == holds else ["missing"]
            return uniform_text(self.column, holds, [float(holds)], exceptions)
        inside = [bool(self._holds(level)) for level in self.column.levels]
        return set_text(self.column, inside, negate=self.operator == "not in")

    @property
    def softness(self) -> str:
        return _missing_text(self.missing, self.with_usual_for_missing().missing)

    def __str__(self) -> str:
        return (
            f"{self.reading} [{self.softness}]" if self.softness and self.levels else self.reading
        )

    def _holds(self, level: str | None) -> float:
        return float((level in self.levels) == (self.operator == "in"))


@dataclass(frozen=True)
class MissingTest:
    """True or false by whether a number or date is missing, whatever its value."""

    column: NumericColumn
    missing: float  # any other value has the opposite truth
    kind: Literal["missing"] = "missing"
    decoded: ClassVar[None] = None
    valid: ClassVar[None] = None
    softness: ClassVar[str] = ""

    def __post_init__(self) -> None:
        if self.missing not in (0, 1):
            raise ValueError("a test for missing needs 0 or 1 for missing")

    @property
    def operator(self) -> str:
        return "is missing" if self.missing else "is not missing"

    @cached_property
    def table(self) -> Floats:
        """One truth per code of the column."""
        return np.array([*[1.0 - self.missing] * (self.column.n_codes - 1), self.missing])

    def truth(self, values: NDArray[Any]) -> Floats:
        return np.where(np.isnan(values), self.missing, 1.0 - self.missing)

    def crisp(self) -> Self:
        return self

    @property
    def reading(self) -> str:
        return f"{quoted(self.column.name)} {self.operator}"

    def __str__(self) -> str:
        return self.reading


@dataclass(frozen=True)
class SpecialTest:
    """True for one of a numeric column's special values, and false for anything else."""

    column: NumericColumn
    value: float
    kind: Literal["special"] = "special"
    operator: ClassVar[str] = "is"
    missing: ClassVar[float] = 0.0
    decoded: ClassVar[None] = None
    valid: ClassVar[None] = None
    softness: ClassVar[str] = ""

    def __post_init__(self) -> None:
        if self.value not in self.column.special:
            raise ValueError(f"{self.value} is not a special value of {self.column.name!r}")

    @cached_property
    def table(self) -> Floats:
        """One truth per code of the column."""
        return self.truth(np.array([*[np.nan] * self.column.n_bins, *self.column.special, np.nan]))

    def truth(self, values: NDArray[Any]) -> Floats:
        return (values == self.value).astype(np.float64)

    def crisp(self) -> Self:
        return self

    @property
    def reading(self) -> str:
        return f"{quoted(self.column.name)} is {self.column.format(self.value)}"

    def __str__(self) -> str:
        return self.reading


Exact = Ramp | LevelSet | MissingTest | SpecialTest


def _missing_text(missing: float, usual_truth: float) -> str:
    """A missing value counts as the column's usual value, unless the condition says otherwise."""
    return "" if missing == usual_truth else f"missing {missing!r}".removesuffix(".0")


class RampBatch:
    """Many ramps as arrays. On a few rows, NumPy's cost per call outweighs the arithmetic."""

    def __init__(self, ramps: Sequence[Ramp]) -> None:
        self.names = [ramp.column.name for ramp in ramps]
        self.special = [(i, code) for i, ramp in enumerate(ramps) for code in ramp.column.special]
        # Each is (n_ramps, 1).
        self.is_above = np.array([[ramp.operator == "above"] for ramp in ramps])
        self.low = np.array([[ramp.low] for ramp in ramps], dtype=float)
        self.high = np.array([[ramp.high] for ramp in ramps], dtype=float)
        self.missing = np.array([[ramp.missing] for ramp in ramps], dtype=float)

    def truths(self, by_column: Mapping[str, NDArray[Any]]) -> Floats:
        """Return (n_ramps, n_rows), with the very digits of each ramp's `truth`."""
        values = np.array([by_column[name] for name in self.names])
        with np.errstate(all="ignore"):
            rise = np.where(self.is_above, values - self.low, self.high - values)
            rise = np.where(self.high > self.low, rise / (self.high - self.low), np.sign(rise))
        truths = np.where(np.isnan(values), self.missing, rise.clip(0, 1))
        for index, code in self.special:
            truths[index, values[index] == code] = 0
        return truths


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

SLOPES = {"above": 1, "below": -1}  # the direction of a ramp's truth as its feature rises


def required_sign(conditions: Sequence[Condition], monotonic: Mapping[str, int]) -> int | None:
    """Return the sign of weight that keeps a rule within the monotonic constraints.

    It is 0 if either sign does, and None if neither does. Truths are never negative, so a rule
    rises and falls with its ramps.
    """
    signs = {monotonic.get(c.column.name, 0) * SLOPES.get(c.operator, 0) for c in conditions}
    signs.discard(0)
    if len(signs) > 1:
        return None
    return signs.pop() if signs else 0
