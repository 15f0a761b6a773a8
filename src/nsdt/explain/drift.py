"""How far new rows have moved from the training rows, by the population stability index (PSI)."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.explain.effects import row_weights, score_decimals
from nsdt.rules.model import RuleModel, ScoreBins
from nsdt.rules.rule import used_columns
from nsdt.rules.text import quoted
from nsdt.table.columns import CategoricalColumn, Column, Floats, NumericColumn, Reading
from nsdt.table.schema import MIN_SHARED_ROWS

MODERATE, LARGE = 0.1, 0.25  # the customary limits in credit scoring
N_BANDS = 10
MIN_LEVEL_SHARE = 0.01  # rarer levels are pooled
FALSE_ALARM = 0.001  # the chance that two samples of one population are said to differ
ASSUMED_TRAINING_ROWS = 1000  # for a model file that does not state them

MIN_ROWS_TO_MOVE = 50  # a smaller batch gets no warning that a column has moved
# A batch gets a warning about missing or unseen cells if it passes all of these:
MIN_GAPS = 5  # cells, or all its rows
TIMES_TRAINING, MARGIN = 2, 0.05  # its share, against the share in training
MAX_CHANCE = 1e-4  # of so many such cells, in rows like the training rows


@dataclass
class Shift:
    """The distribution of a column or a score: ordered bands, followed by named groups."""

    group_of: Callable[[NDArray[Any]], NDArray[Any]]
    before: Floats  # each group's share of the training rows
    cuts: list[str]  # between the bands
    names: list[str]  # of the groups after the bands
    n_before: int

    def __post_init__(self) -> None:
        self.totals = np.zeros(len(self.before))
        self._squares, self._are_counts = 0.0, True

    def count(self, values: NDArray[Any], weight: Floats | None) -> None:
        self.totals += np.bincount(self.group_of(values), weight, len(self.totals))
        self._squares += len(values) if weight is None else float(weight @ weight)
        self._are_counts &= weight is None or not (weight % 1).any()

    @property
    def after(self) -> Floats:
        return self.totals / self.totals.sum()

    @property
    def effective_rows(self) -> float:
        """Kish's effective sample size."""
        return float(self.totals.sum() ** 2 / self._squares)

    @property
    def n_after(self) -> float:
        return float(self.totals.sum()) if self._are_counts else self.effective_rows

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

    def chance(self, n_after: float) -> float:
        """Return the index that two samples of one population pass with probability FALSE_ALARM.

        Their index is about χ² times 1/n + 1/m. This is Laurent and Massart's bound on its tail.
        """
        freedom, x = max(int(np.count_nonzero(self.before)) - 1, 1), -math.log(FALSE_ALARM)
        return (freedom + 2 * math.sqrt(freedom * x) + 2 * x) * (1 / self.n_before + 1 / n_after)

    @property
    def verdict(self) -> str:
        if self.psi < MODERATE:
            return "stable"
        if self.psi < self.chance(self.n_after):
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


def _column_shifts(model: RuleModel, columns: Iterable[Column]) -> dict[str, Shift]:
    """Return an empty count for each column whose training distribution is known."""
    n_before = model.n_reference_rows or ASSUMED_TRAINING_ROWS
    return {
        column.name: _levels(column, n_before)
        if column.type == "categorical"
        else (_constant if column.low == column.high else _bands)(column, n_before)
        for column in columns
        if column.shares
    }


def _bands(column: NumericColumn, n_before: int) -> Shift:
    """Merge the bins into tenths of the training rows, as nearly as they allow."""
    shares = np.array(column.shares[: column.n_bins])
    middles = (shares.cumsum() - shares / 2) / (shares.sum() or 1)
    _, band = np.unique(np.minimum(middles * N_BANDS, N_BANDS - 1).astype(int), return_inverse=True)
    cuts = [column.format(column.edges[place]) for place in np.flatnonzero(np.diff(band))]
    names = [*map(column.format, column.special), "missing"]
    group = np.append(band, band[-1] + 1 + np.arange(len(names)))
    before = np.bincount(group, column.shares).astype(float)
    return Shift(lambda values: group[column.encode(values)], before, cuts, names, n_before)


def _constant(column: NumericColumn, n_before: int) -> Shift:
    """The one bin holds any value, so the values that differ get a group of their own."""
    value, n_bins = column.low, column.n_bins
    tolerance = 0 if value % 1 == 0 else abs(value) * float(np.finfo(np.float32).eps)

    def group_of(values: Floats) -> NDArray[Any]:
        codes = column.encode(values).astype(np.intp)
        return np.where(codes < n_bins, np.abs(values - value) > tolerance, codes - n_bins + 2)

    text = column.format(value)
    names = [text, f"other than {text}", *map(column.format, column.special), "missing"]
    before = np.array([sum(column.shares[:n_bins]), 0, *column.shares[n_bins:]])
    return Shift(group_of, before, [], names, n_before)


def _levels(column: CategoricalColumn, n_before: int) -> Shift:
    least = max(MIN_LEVEL_SHARE, (MIN_SHARED_ROWS - 0.5) / n_before)
    common = np.flatnonzero(np.array(column.shares[:-2]) >= least)
    group = np.full(column.n_codes, len(common))
    group[common], group[-1] = np.arange(len(common)), len(common) + 1
    names = [*(quoted(column.levels[code]) for code in common), "rare or new", "missing"]
    return Shift(group.take, np.bincount(group, column.shares).astype(float), [], names, n_before)


def _scores(model: RuleModel, bins: ScoreBins) -> Shift:
    cuts = [f"{edge:z.{score_decimals(model, 2)}f}" for edge in bins.edges]
    n_before = model.n_reference_rows or ASSUMED_TRAINING_ROWS
    return Shift(np.array(bins.edges).searchsorted, np.array(bins.shares), cuts, [], n_before)


def drift_table(model: RuleModel, tables: Iterable[Any], sample_weight: Any = None) -> pd.DataFrame:
    """Return a row for each score, then for each column that every table has, highest PSI first."""
    columns = {column.name: column for column in model.columns}
    of_columns = _column_shifts(model, model.columns)
    of_scores = [_scores(model, bins) for bins in model.score_bins]
    if not of_columns:
        raise InputError(
            "this older model does not keep its training distribution; fit it again, or store one "
            "with `nsdt refit MODEL TRAINING_FILE --keep-weights --out NEW_MODEL`"
        )
    for frame in map(model.frame, tables):
        if len(frame) == 0:
            raise InputError("the table has no rows to compare")
        reading, weight = model.read(frame), row_weights(model, frame, sample_weight)
        scores = model.decision_function(reading).reshape(len(frame), -1).T
        for shift, output in zip(of_scores, scores, strict=False):
            shift.count(output, weight)
        values = dict(reading.values)
        for name in of_columns.keys() & set(frame.columns) - values.keys():
            with suppress(InputError):  # a column that no rule uses need not be readable
                values[name] = columns[name].read(frame[name])
        of_columns = {name: shift for name, shift in of_columns.items() if name in values}
        for name, shift in of_columns.items():
            shift.count(values[name], weight)

    used = used_columns(model)
    titles = [f"score of {label}" for label in model.labels] if len(of_scores) > 1 else ["score"]
    shifts = [(title, "score", shift) for title, shift in zip(titles, of_scores, strict=False)]
    for name, shift in sorted(of_columns.items(), key=lambda item: -item[1].psi):
        shifts.append((name, "used" if name in used else "unused", shift))
    rows = [(name, role, s.psi, s.verdict, s.main_change) for name, role, s in shifts]
    return pd.DataFrame(rows, columns=["name", "role", "psi", "verdict", "main_change"])


class Drift:
    """Counts the used columns of a batch, chunk by chunk, and warns of those that have changed."""

    def __init__(self, model: RuleModel) -> None:
        self._columns = used_columns(model)
        self._shifts = _column_shifts(model, self._columns.values())
        self._counts = {name: np.zeros(c.n_codes, int) for name, c in self._columns.items()}
        self._unreadable: Counter[str] = Counter()
        self._n_rows = 0

    def count(self, reading: Reading, weight: Floats | None = None) -> None:
        self._n_rows += len(reading)
        self._unreadable.update({name: int(m.sum()) for name, m in reading.unreadable.items()})
        for name, column in self._columns.items():
            codes = column.encode(reading.values[name])
            self._counts[name] += np.bincount(codes, minlength=column.n_codes)
        for name, shift in self._shifts.items():
            shift.count(reading.values[name], weight)

    def warnings(self, *, with_moves: bool = True) -> list[str]:
        found = []
        for column in self._columns.values():
            gaps = list(self._gaps(column))
            found += self._moves(column.name) if with_moves and not gaps else gaps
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

    def _moves(self, name: str) -> list[str]:
        shift = self._shifts.get(name)
        if shift is None or self._n_rows < MIN_ROWS_TO_MOVE or not shift.totals.any():
            return []
        # Whole weights may be a survey's, so this warning does not take them for counts.
        if shift.psi <= LARGE + shift.chance(shift.effective_rows):
            return []
        return [
            f"{name!r} has moved (PSI {shift.psi:.2f}; {shift.main_change}); check its "
            "unit and source, and see `nsdt drift`"
        ]


def _is_too_many(count: int, n_rows: int, usual: float) -> bool:
    share, allowed = count / n_rows, min(TIMES_TRAINING * usual + MARGIN, (1 + usual) / 2)
    if count < min(MIN_GAPS, n_rows) or share <= allowed:
        return False
    if usual == 0:
        return True
    pairs = ((share, usual), (1 - share, 1 - usual))  # Chernoff's bound on the binomial tail
    return n_rows * sum(p * math.log(p / q) for p, q in pairs if p) > -math.log(MAX_CHANCE)
