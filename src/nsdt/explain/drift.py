"""How far new rows have moved from the training rows."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.rules.model import RuleModel, ScoreBins
from nsdt.rules.printing import amount_text
from nsdt.rules.rule import used_columns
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


TIMES_TRAINING = 2
MARGIN = 0.05
MIN_ROWS = 5  # fewer missing or unseen cells than this are chance, unless the batch has no others
MAX_CHANCE = 1e-4  # of so many such cells, in rows like the training rows
MIN_ROWS_TO_MOVE = 50
_ASSUMED_REFERENCE_ROWS = 1000  # a version 1 model does not say


class Drift:
    """Counts the cells of the columns that the rules use, and warns of those that have changed."""

    def __init__(self, rules: RuleModel) -> None:
        self._columns, self._n_before = used_columns(rules), _n_reference_rows(rules)
        self._counts = {name: np.zeros(c.n_codes, int) for name, c in self._columns.items()}
        self._unreadable: Counter[str] = Counter()
        self._n_rows = 0

    def add(self, X: pd.DataFrame, unreadable: Mapping[str, int]) -> None:
        """Count a chunk, whose unreadable cells have become missing ones."""
        self._n_rows += len(X)
        self._unreadable.update(unreadable)
        for name, column in self._columns.items():
            self._counts[name] += _code_counts(column, X)

    def warnings(self, *, with_moves: bool = True) -> list[str]:
        found = []
        for column in self._columns.values():
            gaps = list(self._gaps(column))
            found += self._moves(column) if with_moves and not gaps else gaps
        return found

    def _gaps(self, column: Column) -> Iterator[str]:
        name, n_rows = column.name, self._n_rows
        counts, n_unreadable = self._counts[name], self._unreadable[name]
        if n_unreadable:
            wanted = "dates" if column.type == "numeric" and column.is_date else "numbers"
            yield (
                f"{name!r} is unreadable in {n_unreadable:,} of {n_rows:,} rows; it must hold "
                f"{wanted}, so these count as missing"
            )
        kinds = [("missing", counts[-1] - n_unreadable, column.missing_share)]
        if column.type == "categorical":
            kinds.append(("unseen or rare", counts[-2], column.other_share))
        for kind, count, usual in kinds:
            if count and _is_too_many(int(count), n_rows, usual):
                yield (
                    f"{name!r} is {kind} in {count:,} of {n_rows:,} rows ({count / n_rows:.0%}), "
                    f"against {usual:.0%} in training"
                )

    def _moves(self, column: Column) -> list[str]:
        if self._n_rows < MIN_ROWS_TO_MOVE or not column.shares:
            return []
        shift = Shift.of_column(column, self._counts[column.name], self._n_before)
        if shift.psi <= LARGE + shift.chance:
            return []
        return [
            f"{column.name!r} has moved (PSI {shift.psi:.2f}; {shift.main_change}); check its "
            "unit and source, and see `nsdt drift`"
        ]


def drift_table(rules: RuleModel, tables: Iterable[Any]) -> pd.DataFrame:
    """Return a row for each score, then for each column that every table has, highest PSI first."""
    used, n_before = used_columns(rules), _n_reference_rows(rules)
    columns = {column.name: column for column in rules.columns if column.shares}
    if not columns:
        raise InputError(
            "this older model does not keep its training distribution; fit it again, or store one "
            "with `nsdt refit MODEL TRAINING_FILE --keep-weights --out NEW_MODEL`"
        )
    counts = {name: np.zeros(column.n_codes, int) for name, column in columns.items()}
    score_counts = [np.zeros(len(bins.shares), int) for bins in rules.score_bins]
    for table in tables:
        frame = rules.frame(table)
        if len(frame) == 0:
            raise InputError("the table has no rows to compare")
        scores = rules.decision_function(frame).reshape(len(frame), -1).T
        for total, bins, values in zip(score_counts, rules.score_bins, scores, strict=False):
            total += np.bincount(np.searchsorted(bins.edges, values), minlength=len(total))
        earlier, counts = counts, {}
        for name in filter(frame.columns.__contains__, earlier):
            with suppress(InputError):  # a column that no rule uses need not be readable
                counts[name] = earlier[name] + _code_counts(columns[name], frame)

    titles = [f"score of {label}" for label in rules.labels] if len(score_counts) > 1 else ["score"]
    of_scores = [
        (title, "score", Shift.of_scores(bins, total, n_before))
        for title, bins, total in zip(titles, rules.score_bins, score_counts, strict=False)
    ]
    of_columns = [
        (name, "used" if name in used else "unused", Shift.of_column(columns[name], n, n_before))
        for name, n in counts.items()
    ]
    of_columns.sort(key=lambda row: -row[2].psi)
    rows = [(n, role, s.psi, s.verdict, s.main_change) for n, role, s in of_scores + of_columns]
    return pd.DataFrame(rows, columns=["name", "role", "psi", "verdict", "main_change"])


def _n_reference_rows(rules: RuleModel) -> int:
    return rules.n_reference_rows or _ASSUMED_REFERENCE_ROWS


def _code_counts(column: Column, frame: pd.DataFrame) -> Any:
    return np.bincount(column.encode(column.read(frame[column.name])), minlength=column.n_codes)


def _is_too_many(count: int, n_rows: int, usual: float) -> bool:
    share = count / n_rows
    if count < min(MIN_ROWS, n_rows) or share <= min(
        TIMES_TRAINING * usual + MARGIN, (1 + usual) / 2
    ):
        return False
    if usual == 0:
        return True
    # Chernoff's bound on the binomial tail. One empty cell is no news where training had many.
    pairs = ((share, usual), (1 - share, 1 - usual))
    return n_rows * sum(p * math.log(p / q) for p, q in pairs if p) > -math.log(MAX_CHANCE)
