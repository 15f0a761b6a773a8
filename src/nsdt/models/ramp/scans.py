"""For one column, the best condition to add to each of many parents, found from histograms."""

from typing import NamedTuple

import numpy as np

from nsdt.models.ramp.binned import BinnedCondition, BinnedRows
from nsdt.models.ramp.penalties import Penalties
from nsdt.models.ramp.sample import Array
from nsdt.rules.conditions import LevelSet, MissingTest, Ramp
from nsdt.table.columns import CategoricalColumn, NumericColumn
from nsdt.table.schema import rows_to_learn_from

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


def _newton_gains(sums: Histogram, l2: float) -> Array:
    """Return the deviance that one Newton step saves."""
    # The factor keeps float32's rounding from making a constant term look useful.
    variance = sums.hessian * 1.0001 - sums.projection**2
    return sums.residual**2 / (np.maximum(variance, 0, out=variance) + l2)


class RampScan:
    """The candidates of a numeric column: ramps between the values of bins, and "is missing"."""

    def __init__(
        self,
        index: int,
        column: NumericColumn,
        values: Array,
        counts: Array,
        direction: int,
        cost: float,
    ) -> None:
        self.index, self.column, self.counts, self.cost = index, column, counts, cost
        self.learns_missing = _learns_missing(counts)
        medians, last = _bin_medians(column, values, counts), column.n_bins - 1
        spans = {
            (max(start, 0), min(start + width, last))
            for width in RAMP_WIDTHS
            for start in range(-(width // 2), last, max(width // 3, 1))
        }
        ends = medians[np.array(sorted(spans), dtype=np.intp).reshape(-1, 2)]
        ends = ends[(ends[:, 0] < ends[:, 1]) & (np.abs(ends) < MAX_RAMP_END).all(axis=1)]
        with np.errstate(over="ignore"):
            rise = (np.append(medians, column.usual) - ends[:, :1]) / np.diff(ends)
        truths = np.vstack([rise.clip(0, 1), 1 - rise.clip(0, 1)])  # the last entry is for missing
        truths = np.insert(truths, [column.n_bins] * len(column.special), 0, axis=1)
        self.ends, self.slopes = np.tile(ends, (2, 1)), np.repeat([1, -1], len(ends))
        if self.learns_missing:
            is_missing = np.arange(column.n_codes) == column.n_codes - 1
            tests = [is_missing, ~is_missing]
            truths = np.vstack([truths * ~is_missing, np.maximum(truths, is_missing), *tests])
            self.ends, self.slopes = (
                np.tile(self.ends, (2, 1)),
                np.r_[self.slopes, self.slopes, 0, 0],
            )
        self.truths = np.ascontiguousarray(truths.T, dtype=np.float32)  # (n_codes, n_candidates)
        self.squares, self.signs = self.truths**2, direction * self.slopes
        self._made: dict[int, BinnedCondition] = {}

    def gains(self, histogram: Histogram, l2: float, parent_signs: Array) -> Array:
        """Return (n_moves, n_candidates) gains; 0 where monotonicity forbids the candidate."""
        sums = Histogram(
            residual=histogram.residual @ self.truths,
            hessian=histogram.hessian @ self.squares,
            projection=histogram.projection @ self.truths,
        )
        gains = _newton_gains(sums, l2)
        if parent_signs.any() or self.signs.any():
            parents = parent_signs[:, None]
            gains[(sums.residual * (parents + self.signs) < 0) | (parents * self.signs < 0)] = 0
        return gains

    def condition(self, histogram: Histogram, move: int, candidate: int) -> BinnedCondition:
        """Return the condition behind `gains(...)[move, candidate]`."""
        return self._candidate(candidate)

    def balanced_condition(self) -> BinnedCondition | None:
        """Return the candidate whose truth has the highest variance over the rows."""
        if not len(self.slopes):
            return None
        shares = self.counts / self.counts.sum()
        return self._candidate(int((shares @ self.squares - (shares @ self.truths) ** 2).argmax()))

    def _candidate(self, number: int) -> BinnedCondition:
        if number not in self._made:
            truths, slope = self.truths[:, number].copy(), int(self.slopes[number])
            condition: Ramp | MissingTest
            if slope == 0:
                condition = MissingTest(self.column, float(truths[-1]))
            else:
                low, high = self.ends[number].tolist()
                operator = "above" if slope > 0 else "below"
                condition = Ramp(self.column, operator, low, high, float(truths[-1]))  # type: ignore[arg-type]
                condition = condition if self.learns_missing else condition.with_usual_for_missing()
            self._made[number] = BinnedCondition(condition, self.index, truths, slope)
        return self._made[number]


class SetScan:
    """The candidates of a categorical column: prefixes and suffixes of its levels.

    The levels are sorted by their mean residual, separately for each move.
    """

    def __init__(
        self, index: int, column: CategoricalColumn, counts: Array, penalties: Penalties
    ) -> None:
        self.index, self.column, self.counts = index, column, counts
        self.learns_missing = _learns_missing(counts)
        self.codes = np.arange(max(len(column.levels), 1))
        # The code of rare levels is a level like the others once it has enough rows.
        if column.levels and counts[-2] >= rows_to_learn_from(counts.sum()):
            self.codes = np.append(self.codes, column.n_codes - 2)
        if self.learns_missing:
            self.codes = np.append(self.codes, column.n_codes - 1)
        self.cost = penalties.condition_cost + penalties.level_cost * max(len(self.codes) - 2, 0)
        self._made: dict[bytes, BinnedCondition] = {}

    def gains(self, histogram: Histogram, l2: float, parent_signs: Array) -> Array:
        """Return (n_moves, n_candidates) gains: of each prefix, then of each suffix."""
        order = self._sorted_codes(histogram.residual, histogram.hessian)
        running = np.array(histogram)[:, np.arange(len(order))[:, None], order].cumsum(axis=2)
        prefixes, total = running[..., :-1], running[..., -1:]
        sums = Histogram(*np.concatenate([prefixes, total - prefixes], axis=2))
        return _newton_gains(sums, l2) * (sums.residual * parent_signs[:, None] >= 0)

    def condition(self, histogram: Histogram, move: int, candidate: int) -> BinnedCondition:
        """Return the condition behind `gains(...)[move, candidate]`."""
        is_suffix, cut = divmod(candidate, len(self.codes) - 1)
        order = self._sorted_codes(histogram.residual[[move]], histogram.hessian[[move]])[0]
        return self._of_codes(order[cut + 1 :] if is_suffix else order[: cut + 1])

    def balanced_condition(self) -> BinnedCondition | None:
        """Return the test for the most frequent level."""
        n_levels = len(self.column.levels)
        return None if n_levels < 2 else self._of_codes(self.counts[:n_levels].argmax())

    def _of_codes(self, members: Array | np.intp) -> BinnedCondition:
        is_member = np.zeros(self.column.n_codes, dtype=bool)
        is_member[members] = True
        if (key := is_member.tobytes()) not in self._made:
            condition = level_set(self.column, is_member, self.column.n_codes - 2 in self.codes)
            condition = condition if self.learns_missing else condition.with_usual_for_missing()
            truths = condition.table.astype(np.float32)
            self._made[key] = BinnedCondition(condition, self.index, truths)
        return self._made[key]

    def _sorted_codes(self, residual: Array, hessian: Array) -> Array:
        residual, hessian = residual[:, self.codes], hessian[:, self.codes]
        mean = residual.sum(axis=1, keepdims=True) / (hessian.sum(axis=1, keepdims=True) + 1e-9)
        effects = (residual - mean * hessian) / (hessian + LEVEL_SMOOTHING)
        return self.codes[effects.argsort(axis=1, kind="stable")]


def level_set(column: CategoricalColumn, is_member: Array, learns_rare: bool) -> LevelSet:
    """Return the set of these codes.

    Rare levels cannot be listed: "not in" includes them, and "in" does not. If too few rows have
    one to say which is right, the shorter list is taken.
    """
    *per_level, has_rare, has_missing = is_member.tolist()
    is_negated = has_rare if learns_rare else 2 * sum(per_level) > len(per_level)
    pairs = zip(column.levels, per_level, strict=True)
    listed = tuple(level for level, is_in in pairs if is_in != is_negated)
    return LevelSet(column, "not in" if is_negated else "in", listed, float(has_missing))


def make_scan(
    train: BinnedRows, index: int, direction: int, penalties: Penalties
) -> RampScan | SetScan:
    column = train.columns[index]
    counts = np.bincount(train.codes[index], minlength=column.n_codes)
    if column.type == "categorical":
        return SetScan(index, column, counts, penalties)
    values = train.sample.values[column.name][train.codes[index] < column.n_bins]
    return RampScan(index, column, values, counts, direction, penalties.condition_cost)


def _learns_missing(counts: Array) -> bool:
    return bool(counts[-1] >= rows_to_learn_from(counts.sum()))


def _bin_medians(column: NumericColumn, values: Array, counts: Array) -> Array:
    """Return the median of each bin's rows, or its upper edge if it has none."""
    counts = counts[: column.n_bins]
    values = np.append(np.sort(values.clip(column.low, column.high)), column.high)
    medians = values[counts.cumsum() - (counts + 1) // 2]
    return np.where(counts > 0, medians, [*column.edges, column.high])
