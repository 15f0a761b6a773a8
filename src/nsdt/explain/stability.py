"""The population stability index (PSI): how far a distribution has moved since training."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nsdt.rules.model import ScoreBins
from nsdt.rules.printing import amount_text
from nsdt.rules.text import quoted
from nsdt.table.columns import CategoricalColumn, Column, Floats, NumericColumn

MODERATE, LARGE = 0.1, 0.25  # the limits that credit scoring customarily uses
N_BANDS = 10
MIN_LEVEL_SHARE = 0.01  # rarer levels are pooled
FALSE_ALARM = 0.001


@dataclass(frozen=True)
class Shift:
    """Shares of rows in training and now, in ordered bands and then in named groups."""

    before: Floats
    after: Floats
    cuts: list[str]  # between the bands
    names: list[str]  # of the groups after the bands
    n_before: int
    n_after: int

    @classmethod
    def of_column(cls, column: Column, counts: NDArray[Any], n_before: int) -> Self:
        """`counts` has the number of rows with each of the column's codes."""
        group, cuts, names = _bands(column) if column.type == "numeric" else _levels(column)
        before, after = (np.bincount(group, part).astype(float) for part in (column.shares, counts))
        return cls(before, after / after.sum(), cuts, names, n_before, int(counts.sum()))

    @classmethod
    def of_scores(cls, bins: ScoreBins, counts: NDArray[Any], n_before: int) -> Self:
        cuts = [amount_text(edge, 3) for edge in bins.edges]
        return cls(np.array(bins.shares), counts / counts.sum(), cuts, [], n_before, counts.sum())

    @property
    def terms(self) -> Floats:
        """Each group's part of the index. A group that one side lacks counts as half a row."""
        before = np.maximum(self.before, np.minimum(self.after, 0.5 / self.n_before))
        after = np.maximum(self.after, np.minimum(self.before, 0.5 / self.n_after))
        ratio = np.divide(after, before, out=np.ones_like(after), where=before > 0)
        return (after - before) * np.log(ratio)

    @property
    def psi(self) -> float:
        return float(self.terms.sum())

    @property
    def chance(self) -> float:
        """An index that two samples of one population seldom pass.

        Theirs is about χ² times 1/n + 1/m, and this is Laurent and Massart's bound on its tail.
        """
        freedom, x = max(int(np.count_nonzero(self.before)) - 1, 1), -math.log(FALSE_ALARM)
        return (freedom + 2 * math.sqrt(freedom * x) + 2 * x) * (
            1 / self.n_before + 1 / self.n_after
        )

    @property
    def verdict(self) -> str:
        if self.psi < MODERATE:
            return "stable"
        if self.psi < self.chance:
            return "too few rows to tell"
        return "moderate shift" if self.psi < LARGE else "large shift"

    @property
    def main_change(self) -> str:
        """Such as "above 9000: 90% of rows, against 20% in training"."""
        group, n_bands = int(self.terms.argmax()), len(self.before) - len(self.names)
        if group >= n_bands or not self.cuts:
            titles = [*["any value"] * n_bands, *self.names]
            rows, title = slice(group, group + 1), titles[group]
        else:
            growth = (self.after - self.before)[:n_bands].cumsum()[:-1]
            cut = int(np.abs(growth).argmax())
            rows = slice(cut + 1) if growth[cut] > 0 else slice(cut + 1, n_bands)
            title = f"{'up to' if growth[cut] > 0 else 'above'} {self.cuts[cut]}"
        now, then = self.after[rows].sum(), self.before[rows].sum()
        return f"{title}: {now:.0%} of rows, against {then:.0%} in training"


def _bands(column: NumericColumn) -> tuple[NDArray[np.intp], list[str], list[str]]:
    """Merge the bins into tenths of the training rows, as nearly as they allow."""
    shares = np.array(column.shares[: column.n_bins])
    middles = (shares.cumsum() - shares / 2) / (shares.sum() or 1)
    _, band = np.unique(np.minimum(middles * N_BANDS, N_BANDS - 1).astype(int), return_inverse=True)
    cuts = [column.format(column.edges[place]) for place in np.flatnonzero(np.diff(band))]
    names = [*map(column.format, column.special), "missing"]
    return np.append(band, band[-1] + 1 + np.arange(len(names))), cuts, names


def _levels(column: CategoricalColumn) -> tuple[NDArray[np.intp], list[str], list[str]]:
    common = np.flatnonzero(np.array(column.shares[:-2]) >= MIN_LEVEL_SHARE)
    group = np.full(column.n_codes, len(common))
    group[common], group[-1] = np.arange(len(common)), len(common) + 1
    return group, [], [*(quoted(column.levels[code]) for code in common), "rare or new", "missing"]
