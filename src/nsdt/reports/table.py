"""A table as data, before it is Markdown, LaTeX or CSV."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum


class Blank(Enum):
    MISSING = "missing"  # a run would fill the cell
    NOT_APPLICABLE = "n/a"  # no run would
    FAILED = "failed"  # a run was tried


MISSING = Blank.MISSING
NOT_APPLICABLE = Blank.NOT_APPLICABLE
FAILED = Blank.FAILED


@dataclass(frozen=True)
class Number:
    value: float
    spread: float | None = None  # the standard deviation over seeds
    n_seeds: int | None = None
    lacks_seeds: bool = False  # it has fewer seeds than the caption states
    digits: int = 3
    signed: bool = False
    bold: bool = False

    @property
    def rounded(self) -> float:
        return round(self.value, self.digits) + 0.0  # -0.0 becomes 0.0


Cell = Number | Blank | str


@dataclass(frozen=True)
class Table:
    name: str  # the stem of its files
    title: str
    caption: str
    header: list[str]
    rows: list[list[Cell]]
    budget: str | None = None

    def column(self, index: int) -> list[Cell]:
        return [row[index] for row in self.rows]

    def without_unused_columns(self) -> "Table":
        """Drop the columns that apply to no row, such as the paper's on a user's dataset."""
        used = [
            index
            for index in range(len(self.header))
            if set(self.column(index)) != {NOT_APPLICABLE}
        ]
        return replace(
            self,
            header=[self.header[index] for index in used],
            rows=[[row[index] for index in used] for row in self.rows],
        )


def mean_of(
    per_seed: Iterable[float | None], *, percent: bool = False, digits: int = 3, n_seeds: int = 0
) -> Number | Blank:
    """The mean and the sample standard deviation. A None is a run that has no such value."""
    values = list(per_seed)
    known = [value * 100 if percent else value for value in values if value is not None]
    if not known:
        return NOT_APPLICABLE if values else MISSING
    return Number(
        statistics.fmean(known),
        spread=statistics.stdev(known) if len(known) > 1 else None,
        n_seeds=len(known),
        lacks_seeds=len(known) < n_seeds,
        digits=digits,
    )


def number(value: float | None, digits: int = 3) -> Number | Blank:
    return NOT_APPLICABLE if value is None else Number(value, digits=digits)


def count(value: int) -> Number:
    return Number(value, digits=0)


def difference(first: Number | Blank, second: Number | Blank) -> Number | Blank:
    if isinstance(first, Number) and isinstance(second, Number):
        return Number(first.value - second.value, digits=first.digits, signed=True)
    return NOT_APPLICABLE if NOT_APPLICABLE in (first, second) else MISSING


def if_present(cell: Number | Blank) -> Number | Blank:
    """For a figure from another folder: if it is absent, no run of this folder is missing."""
    return NOT_APPLICABLE if cell is MISSING else cell


def bold_best(cells: Sequence[Number | Blank], *, lowest: bool = False) -> list[Number | Blank]:
    """Set the best of two or more numbers in bold, with all that equal it as printed."""
    shown = [cell.rounded for cell in cells if isinstance(cell, Number)]
    if len(shown) < 2:
        return list(cells)
    best = min(shown) if lowest else max(shown)
    return [
        replace(cell, bold=cell.rounded == best) if isinstance(cell, Number) else cell
        for cell in cells
    ]
