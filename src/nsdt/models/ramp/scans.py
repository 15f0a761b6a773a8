"""For one column, the best condition to add to each of many parents, found from histograms."""

from typing import NamedTuple

import numpy as np

from nsdt.models.ramp.binned import Array, BinnedRows
from nsdt.models.ramp.penalties import Penalties
from nsdt.rules.ramps import LevelSet, MissingTest, Ramp
from nsdt.rules.weights import SLOPES
from nsdt.tabular.columns import CategoricalColumn, NumericColumn

RAMP_WIDTHS = (1, 2, 4, 8, 16, 32, 64)  # in bins
MAX_RAMP_END = 1e290  # so that moving and rounding an end cannot overflow
LEVEL_SMOOTHING = 3.0  # added to a level's hessian, to keep rare levels from the ends of the order


class Histogram(NamedTuple):
    """Sums over rows, each (n_moves, n_codes), from which the gain of any new condition follows.

    A candidate's output is p·t: its parent's output p times the new condition's truth t. It is
    fitted together with one other term x, which is the parent or the intercept. Per row, r is the
    residual (the negative gradient of the loss) and h the hessian.
    """

    residual: Array  # Σ r·p, with r made orthogonal to x
    hessian: Array  # Σ h·p²
    projection: Array  # Σ h·p·x / sqrt(Σ h·x²)


def _newton_gains(sums: Histogram, l2: float, sign: Array) -> Array:
    """Return the deviance that one Newton step saves, or 0 if its weight has the wrong sign."""
    gains = sums.residual**2 / (np.maximum(sums.hessian - sums.projection**2, 0) + l2)
    return np.where(sums.residual * sign < 0, 0, gains)


class RampScan:
    """The candidates of a numeric column: ramps between the values of bins, and "is missing"."""

    def __init__(
        self,
        column: NumericColumn,
        code_values: Array,
        learns_missing: bool,
        direction: int,  # the column's monotonic constraint, or 0
        cost: float,
    ) -> None:
        self.learns_missing, self.cost = learns_missing, cost
        last = column.n_bins - 1
        ends = {
            (code_values[max(start, 0)], code_values[min(start + width, last)])
            for width in RAMP_WIDTHS
            for start in range(-(width // 2), last, max(width // 4, 1))
        }
        missing_truths = (0.0, 1.0) if learns_missing else (0.0,)
        self.candidates: list[Ramp | MissingTest] = [
            Ramp(column, operator, float(low), float(high), missing)
            for low, high in sorted(ends)
            if -MAX_RAMP_END < low < high < MAX_RAMP_END
            for operator in ("above", "below")
            for missing in missing_truths
        ]
        if learns_missing:
            self.candidates += [MissingTest(column, 1.0), MissingTest(column, 0.0)]
        else:
            code_values = np.append(code_values[:-1], column.usual)
        truths = [candidate.truth(code_values) for candidate in self.candidates]
        self.truths = np.array(truths).reshape(-1, len(code_values)).T  # (n_codes, n_candidates)
        self.signs = direction * np.array([SLOPES.get(c.operator, 0) for c in self.candidates])

    def gains(self, histogram: Histogram, l2: float, parent_signs: Array) -> Array:
        """Return (n_moves, n_candidates) gains; 0 where monotonicity forbids the candidate."""
        sums = Histogram(
            residual=histogram.residual @ self.truths,
            hessian=histogram.hessian @ self.truths**2,
            projection=histogram.projection @ self.truths,
        )
        gains = _newton_gains(sums, l2, np.sign(parent_signs[:, None] + self.signs))
        return np.where(parent_signs[:, None] * self.signs < 0, 0, gains)

    def condition(self, histogram: Histogram, move: int, candidate: int) -> Ramp | MissingTest:
        """Return the condition behind `gains(...)[move, candidate]`."""
        return self._candidate(candidate)

    def balanced_condition(self, code_counts: Array) -> Ramp | MissingTest | None:
        """Return the candidate whose truth has the highest variance over the rows."""
        if not self.candidates:
            return None
        frequencies = code_counts / code_counts.sum()
        variances = frequencies @ self.truths**2 - (frequencies @ self.truths) ** 2
        return self._candidate(int(variances.argmax()))

    def _candidate(self, index: int) -> Ramp | MissingTest:
        condition = self.candidates[index]
        if condition.kind == "ramp" and not self.learns_missing:
            return condition.with_usual_for_missing()
        return condition


class SetScan:
    """The candidates of a categorical column: prefixes and suffixes of its levels.

    The levels are sorted by their mean residual, separately for each move.
    """

    def __init__(
        self, column: CategoricalColumn, learns_missing: bool, penalties: Penalties
    ) -> None:
        self.column, self.learns_missing = column, learns_missing
        # After the levels' codes come one for all rare levels, and one for missing. Rare levels
        # cannot be listed in a set, so their code is left out unless the column has no others.
        self.missing_code = len(column.levels) + 1
        self.codes = list(range(max(len(column.levels), 1)))
        if learns_missing:
            self.codes.append(self.missing_code)
        self.cost = penalties.condition_cost + penalties.level_cost * max(len(self.codes) - 2, 0)

    def gains(self, histogram: Histogram, l2: float, parent_signs: Array) -> Array:
        """Return (n_moves, n_candidates) gains: of each prefix, then of each suffix."""
        order = self._sorted_codes(histogram)
        sums = []
        for part in histogram:
            running = np.take_along_axis(part, order, axis=1).cumsum(axis=1)
            prefixes, total = running[:, :-1], running[:, -1:]
            sums.append(np.hstack([prefixes, total - prefixes]))
        return _newton_gains(Histogram(*sums), l2, parent_signs[:, None])

    def condition(self, histogram: Histogram, move: int, candidate: int) -> LevelSet:
        """Return the condition behind `gains(...)[move, candidate]`."""
        is_suffix, cut = divmod(candidate, len(self.codes) - 1)
        order = self._sorted_codes(Histogram(*(part[[move]] for part in histogram)))[0]
        members = set(order[cut + 1 :] if is_suffix else order[: cut + 1])
        levels = self.column.levels
        inside = tuple(level for code, level in enumerate(levels) if code in members)
        outside = tuple(level for code, level in enumerate(levels) if code not in members)
        missing = float(self.missing_code in members)
        # List the shorter side. With only rare levels, "not in {}" is the way to include them.
        if len(inside) > len(outside) or (not levels and 0 in members):
            return self._with_missing(LevelSet(self.column, "not in", outside, missing))
        return self._with_missing(LevelSet(self.column, "in", inside, missing))

    def balanced_condition(self, code_counts: Array) -> LevelSet | None:
        """Return the test for the most frequent level."""
        levels = self.column.levels
        if len(levels) < 2:
            return None
        most_frequent = levels[code_counts[: len(levels)].argmax()]
        return self._with_missing(LevelSet(self.column, "in", (most_frequent,), 0.0))

    def _with_missing(self, condition: LevelSet) -> LevelSet:
        return condition if self.learns_missing else condition.with_usual_for_missing()

    def _sorted_codes(self, histogram: Histogram) -> Array:
        residual, hessian = histogram.residual[:, self.codes], histogram.hessian[:, self.codes]
        mean = residual.sum(axis=1, keepdims=True) / (hessian.sum(axis=1, keepdims=True) + 1e-9)
        effects = (residual - mean * hessian) / (hessian + LEVEL_SMOOTHING)
        return np.array(self.codes)[effects.argsort(axis=1, kind="stable")]


def make_scan(
    train: BinnedRows, index: int, direction: int, penalties: Penalties
) -> RampScan | SetScan:
    column, learns_missing = train.columns[index], train.learns_missing(index)
    if column.type == "numeric":
        code_values = train.code_values[index]
        return RampScan(column, code_values, learns_missing, direction, penalties.condition_cost)
    return SetScan(column, learns_missing, penalties)
