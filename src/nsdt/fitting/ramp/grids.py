"""The conditions that the search can make on one column, and the best of them by histograms.

A grid gives each row a code. Sums over the rows of each code are enough to score any condition.
These scores only propose: they hold the other columns' weights fixed, which `Stepwise` does not.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from nsdt.fitting.sample import Array
from nsdt.rules.conditions import LevelSet, MissingTest, Ramp
from nsdt.table.columns import CategoricalColumn, NumericColumn
from nsdt.table.schema import rows_to_learn_from

N_QUANTILES = 32
TAILS = (0.003, 0.012)  # further quantiles at each end; a curve is flat beyond the first
N_ZOOMED = 8  # the steps into which zooming divides the two cells beside a knot
MAX_RESOLUTION = 10  # cells that are this much narrower than their ramp are not divided
JOINT_WIDTHS = (1, 2, 4, 8, 16, 32, 64)  # of the ramps that joint rules try, in cells
MAX_KNOT = 1e290  # so that a ramp's width cannot overflow
LEVEL_SMOOTHING = 3.0  # added to a level's hessian, to keep rare levels from the ends of the order
DATE_STEPS = (86_400, 3600, 60, 1)  # in seconds


class Histogram(NamedTuple):
    """Sums over rows, each (n_moves, n_codes), which give the gain of a new condition in a rule.

    The rule's output is p·t: its parent's output p times the new condition's truth t. It is fitted
    together with one other term x. Per row, r is the residual and h the hessian.
    """

    residual: Array  # Σ r·p, with r made orthogonal to x
    hessian: Array  # Σ h·p²
    projection: Array  # Σ h·p·x / sqrt(Σ h·x²)

    def gains(self, ridge: float) -> Array:
        # The factor keeps float32's rounding from making a constant term look useful.
        variance = self.hessian * 1.0001 - self.projection**2
        return self.residual**2 / (np.maximum(variance, 0, out=variance) + ridge)


class Sums(NamedTuple):
    """A column's least-squares problem. The best effect of each code is `moments / hessian`."""

    moments: Array  # (n_outputs, n_codes)
    hessian: Array
    ridge: float
    min_gain: float  # a further rule that gains less is not proposed


class NumericGrid:
    """Round numbers near a column's quantiles, at which ramps may start and end.

    The codes are the cells that these points bound, then special values, then missing ones.
    """

    n_levels = 0

    def __init__(
        self, column: NumericColumn, values: Array, direction: int, points: Array | None = None
    ) -> None:
        self.column, self.values, self.direction = column, values, direction
        is_amount = ~np.isnan(values) & ~np.isin(values, column.special)
        self.amounts = np.sort(values[is_amount & (np.abs(values) < MAX_KNOT)])
        self.points = points = _quantile_points(self.amounts, column) if points is None else points
        self.n_codes = len(points) + 3
        self.codes = np.where(is_amount, points.searchsorted(values), len(points) + 1)
        self.codes[np.isnan(values)] += 1
        self.counts = np.bincount(self.codes, minlength=self.n_codes)
        self.learns_missing = rows_to_learn_from(len(values)) <= self.counts[-1] < len(values)

        # A ramp is straight within a cell, so its mean truth is its truth at the cell's mean.
        clipped = np.where(is_amount, values, 0).clip(points[0], points[-1])
        means = np.bincount(self.codes, clipped, self.n_codes) / self.counts.clip(1)
        means = means[:-2].clip(np.r_[points[0], points], np.r_[points, points[-1]])
        self.centres = np.r_[means, column.special[:1] or points[0], np.nan]
        self.starts, self.ends = np.triu_indices(len(points), 1)
        low, high = points[self.starts, None], points[self.ends, None]
        typical = np.r_[self.centres[:-2], points[0], column.usual].clip(points[0], points[-1])
        self.tables = ((typical - low) / (high - low)).clip(0, 1)  # (n_ramps, n_codes)
        if self.learns_missing:
            self.tables[:, -1] = self.tables[:, -1].round()

    def zoomed(self, ramps: Sequence[Ramp]) -> "NumericGrid":
        """Return a grid that has the ends of these ramps, and more points around each end."""
        knots = [end for ramp in ramps for end in (ramp.low, ramp.high)]
        points: list[Any] = [_quantile_points(self.amounts, self.column), knots]
        widths = np.repeat([ramp.high - ramp.low for ramp in ramps], 2)
        for place, width in zip(self.points.searchsorted(knots), widths, strict=True):
            low, high = self.points[np.clip([place - 1, place + 1], 0, len(self.points) - 1)]
            near = np.unique(self.amounts[(low <= self.amounts) & (self.amounts <= high)])
            if len(near) > 2 and high - low > width / MAX_RESOLUTION:
                chosen = near[np.unique(np.linspace(0, len(near) - 1, N_ZOOMED + 1).astype(int))]
                slack = 0.45 if len(chosen) < len(near) else 0.1
                points += [_rounded(chosen, slack, self.column)]
        return NumericGrid(self.column, self.values, self.direction, np.unique(np.hstack(points)))

    def table(self, condition: Any) -> Array:
        """Return the condition's mean truth for each code."""
        return np.asarray(condition.truth(self.centres))

    def overlap(self, first: Any, second: Any) -> bool:
        is_ramps = first.kind == second.kind == "ramp"
        return bool(is_ramps and first.low < second.high and second.low < first.high)

    def changes(self, parts: Sequence[Any], sums: Sums) -> Iterator[tuple[list[Any], list[Any]]]:
        """Yield promising changes of the curve, each as the parts that leave and that enter."""
        ramps = sorted((part for part in parts if part.kind == "ramp"), key=lambda ramp: ramp.low)
        spans = [tuple(self.points.searchsorted([ramp.low, ramp.high])) for ramp in ramps]
        others = [np.ones(self.n_codes), *(self.table(p) for p in parts if p.kind != "ramp")]
        # The flat stretch before segment i runs from bounds[2i] to bounds[2i + 1].
        bounds = [0, *np.ravel(spans).astype(int), len(self.points) - 1]

        def best(gains: Array, low: int, high: int, *, is_split: bool) -> list[Ramp]:
            if is_split:
                fits = (self.starts == low) & (self.ends < high)
            else:
                fits = (self.starts >= low) & (self.ends <= high) & (gains[1] * self.direction >= 0)
            if not (fits := fits & (gains[0] > sums.min_gain)).any():
                return []
            number = np.where(fits, gains[0], 0).argmax()
            knots = [self.starts[number], self.ends[number], *[high] * is_split]
            return [self._ramp(*ends) for ends in pairwise(knots)]

        if self.learns_missing:
            yield [], [MissingTest(self.column, 1.0)]
        gains = self._gains(spans, others, sums)
        for low, high in zip(bounds[::2], bounds[1::2], strict=True):
            yield [], best(gains, low, high, is_split=False)
        for i, (ramp, (low, high)) in enumerate(zip(ramps, spans, strict=True)):
            yield [ramp], best(gains, low, high, is_split=True)
            without = self._gains([*spans[:i], *spans[i + 1 :]], others, sums)
            yield [ramp], best(without, bounds[2 * i], bounds[2 * i + 3], is_split=False)
            if i + 1 < len(spans):  # merge with the next segment, or move the knot between them
                end = spans[i + 1][1]
                merged = self._gains([*spans[:i], (low, end), *spans[i + 2 :]], others, sums)
                yield ramps[i : i + 2], [self._ramp(low, end)]
                yield ramps[i : i + 2], best(merged, low, end, is_split=True)

    def negated(self, condition: Any) -> Any:
        """Return the opposite condition. A ramp stays 0 for special values."""
        missing = round(1 - condition.missing, 12)  # it is printed in full
        if condition.kind != "ramp":
            return replace(condition, missing=missing)
        operator = "below" if condition.operator == "above" else "above"
        ramp = replace(condition, operator=operator, missing=missing)
        return ramp if self.learns_missing else ramp.with_usual_for_missing()

    def nudged(self, ramp: Ramp, rng: np.random.Generator) -> Iterator[Ramp]:
        """Yield the ramp with one end, or both, moved a little in each direction."""
        ends = self.points.searchsorted([ramp.low, ramp.high])
        step = [(1, 0), (0, 1), (1, 1)][rng.integers(3)] * rng.choice([1, 2, 4], 1)
        for moved in (ends - step, ends + step):
            low, high = self.points.take(moved, mode="clip").tolist()
            if low < high:
                new = replace(ramp, low=low, high=high)
                yield new if self.learns_missing else new.with_usual_for_missing()

    def halves(self) -> list[Any]:
        """Return a condition that about half of the rows meet, if there is one."""
        shares = self.counts / self.counts.sum()
        variances = self.tables**2 @ shares - (self.tables @ shares) ** 2
        best = np.argsort(-variances, kind="stable")[:1]
        return [self._ramp(self.starts[number], self.ends[number]) for number in best]

    def joint_gains(self, sums: Histogram, ridge: float, parent_signs: Array) -> Array:
        """Return (n_moves, n_candidates) gains; 0 where monotonicity forbids the candidate."""
        truths, _, slopes = self._joint
        sums = Histogram(sums.residual @ truths, sums.hessian @ truths**2, sums.projection @ truths)
        gains, signs, parents = sums.gains(ridge), self.direction * slopes, parent_signs[:, None]
        if parents.any() or self.direction:
            gains[(sums.residual * (parents + signs) < 0) | (parents * signs < 0)] = 0
        return gains

    def joint_condition(self, sums: Histogram, move: int, candidate: int) -> Any:
        """Return the condition behind `joint_gains(...)[move, candidate]`."""
        truths, numbers, slopes = self._joint
        missing, number = float(truths[-1, candidate]), numbers[candidate]
        if slopes[candidate] == 0:
            return MissingTest(self.column, missing)
        low, high = self.points[[self.starts[number], self.ends[number]]].tolist()
        ramp = Ramp(self.column, "above" if slopes[candidate] > 0 else "below", low, high, missing)
        return ramp if self.learns_missing else ramp.with_usual_for_missing()

    @cached_property
    def _joint(self) -> tuple[Array, Array, Array]:
        """The (n_codes, n_candidates) truths of joint rules' candidates, their ramps and slopes."""
        widths = self.ends - self.starts
        is_tried = (
            np.isin(widths, JOINT_WIDTHS)
            | (self.starts == 0)
            | (widths + self.starts + 1 == len(self.points))
        )
        numbers = np.flatnonzero(is_tried & (self.starts % (widths // 4).clip(1) == 0))
        truths = np.vstack([self.tables[numbers], 1 - self.tables[numbers]])
        truths[:, -2] = 0
        numbers, slopes = np.tile(numbers, 2), np.repeat([1, -1], len(numbers))
        if self.learns_missing:
            is_missing = np.arange(self.n_codes) == self.n_codes - 1
            truths = np.vstack(
                [truths * ~is_missing, np.maximum(truths, is_missing), is_missing, ~is_missing]
            )
            numbers, slopes = np.r_[numbers, numbers, 0, 0], np.r_[slopes, slopes, 0, 0]
        return np.ascontiguousarray(truths.T, dtype=np.float32), numbers, slopes

    def _gains(self, spans: Sequence[Any], others: list[Array], sums: Sums) -> Array:
        """Return what each ramp gains beside these segments, above the sign of its weight."""
        # The place of each pair of ends in `np.triu_indices`.
        numbers = [low * (2 * len(self.points) - low - 3) // 2 + high - 1 for low, high in spans]
        basis = np.vstack([*others, self.tables[numbers]])  # (n_parts, n_codes)
        weighted = basis * sums.hessian[:, None]
        gram, identity = weighted @ basis.T, np.eye(len(basis))
        inverse = np.linalg.inv(gram * (1 + 1e-9 * identity) + 1e-3 * sums.ridge * identity)
        cross = weighted @ self.tables.T  # (n_outputs, n_parts, n_ramps)
        loadings = inverse @ cross
        covariance = (
            sums.moments @ self.tables.T - ((sums.moments @ basis.T)[:, None] @ loadings)[:, 0]
        )
        variance = sums.hessian @ (self.tables**2).T - (loadings * cross).sum(axis=1)
        gains = (covariance**2 / (variance.clip(0) + sums.ridge)).sum(axis=0)
        return np.array([gains, covariance[0]])

    def _ramp(self, start: int, end: int) -> Ramp:
        low, high = self.points[[start, end]].tolist()
        ramp = Ramp(self.column, "above", low, high, 0.0).with_usual_for_missing()
        # Missing values then count as a knot, so that their effect prints exactly.
        return replace(ramp, missing=float(round(ramp.missing))) if self.learns_missing else ramp


def _quantile_points(amounts: Array, column: NumericColumn) -> Array:
    """Return the grid of sorted amounts. A much repeated value takes no more than one step."""
    cut = max(rows_to_learn_from(len(amounts)) // 2 - 1, int(TAILS[0] * len(amounts)))
    distinct, counts = np.unique(amounts[cut : len(amounts) - cut], return_counts=True)
    if len(distinct) < 2:
        return np.zeros(1)
    if len(distinct) <= N_QUANTILES + 2 * len(TAILS):
        return _rounded(distinct, 0.001, column)
    is_repeated = counts > max(len(amounts) / N_QUANTILES, 4)
    filled = np.minimum(counts, max(counts[~is_repeated].sum() / N_QUANTILES, 1)).cumsum()
    levels = np.r_[np.linspace(0, 1, N_QUANTILES + 1), TAILS[1], 1 - TAILS[1]]
    places = np.union1d(filled.searchsorted(levels * filled[-1]), np.flatnonzero(is_repeated))
    return _rounded(distinct[places], np.where(is_repeated[places], 0.001, 0.45), column)


def _rounded(points: Array, slack: Any, column: NumericColumn) -> Array:
    """Move each point to the roundest number within a share of the way to its nearer neighbour.

    >>> _rounded(np.array([0.213, 0.52, 0.87]), 0.45, NumericColumn("x", (), 0, 1)).tolist()
    [0.2, 0.5, 1.0]
    """
    gaps = np.diff(points)
    reaches = slack * np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]])

    def roundest(point: float, reach: float) -> float:
        if column.is_date:
            options = [float(round(point / step) * step) for step in DATE_STEPS]
        else:
            first = -math.floor(math.log10(max(reach, 1e-300))) - 2
            options = [round(n * point, d) / n for d in range(first, first + 3) for n in (1, 2)]
        last = column.representable[1] - 1
        return next((o + 0.0 for o in options if abs(o - point) <= reach and o <= last), point)

    return np.unique(list(map(roundest, points.tolist(), reaches.tolist())))


class LevelGrid:
    """A categorical column's levels, with rare and missing values if enough rows have them."""

    def __init__(self, column: CategoricalColumn, codes: Array) -> None:
        self.column, self.n_codes, n_levels = column, column.n_codes, len(column.levels)
        self.counts = np.bincount(codes, minlength=self.n_codes)
        self.learns_rare, self.learns_missing = self.counts[-2:] >= rows_to_learn_from(len(codes))
        self.learns_rare |= not n_levels
        self.members = np.flatnonzero([*[True] * n_levels, self.learns_rare, self.learns_missing])
        self.codes, self.n_levels = codes.astype(np.intp), len(self.members)
        # The group of this code is the base, which needs no rule. A set cannot list rare levels.
        self.anchor = n_levels if self.learns_rare else column.levels.index(str(column.usual))

    def table(self, condition: Any) -> Array:
        return np.asarray(condition.table)

    def overlap(self, first: Any, second: Any) -> bool:
        return bool(first.table @ second.table)

    def changes(self, parts: Sequence[Any], sums: Sums) -> Iterator[tuple[list[Any], list[Any]]]:
        """Yield promising changes of the groups, each as the sets that leave and that enter."""
        tables = np.array([part.table for part in parts]).reshape(-1, self.n_codes)
        tables = np.vstack([tables, 1 - tables.sum(axis=0)])[:, self.members]
        groups = [self.members[table > 0] for table in tables]  # the last is the base

        def sets(*groups: Array) -> list[LevelSet]:
            return [self._set(group, False) for group in groups if self.anchor not in group]

        for i, group in enumerate(groups):
            yield list(parts[i : i + 1]), sets(*self._split(group, sums))
        moments, hessian = (sum_[:, self.members] @ tables.T for sum_ in sums[:2])
        effects = moments / (hessian + sums.ridge)  # (n_outputs, n_groups)
        order = _first_component(effects - effects.mean(axis=1, keepdims=True)).argsort()
        for pair in pairwise(order.tolist()):  # merge two neighbours, or move levels between them
            merged = np.union1d(groups[pair[0]], groups[pair[1]])
            leaving = [parts[i] for i in pair if i < len(parts)]
            yield leaving, sets(merged)
            yield leaving, sets(*self._split(merged, sums))

    def negated(self, condition: Any) -> Any:
        return self._set(self.members[condition.table[self.members] == 0])

    def halves(self) -> list[Any]:
        """Return the test for the commonest level, if there is another."""
        return [self._set(self.members[[self.counts[self.members].argmax()]])][: self.n_levels - 1]

    def joint_gains(self, sums: Histogram, ridge: float, parent_signs: Array) -> Array:
        """Return (n_moves, n_candidates) gains: of each prefix of the levels, then each suffix."""
        order = self._order(sums.residual, sums.hessian)
        running = np.array(sums)[:, np.arange(len(order))[:, None], order].cumsum(axis=2)
        prefixes, total = running[..., :-1], running[..., -1:]
        sums = Histogram(*np.concatenate([prefixes, total - prefixes], axis=2))
        return sums.gains(ridge) * (sums.residual * parent_signs[:, None] >= 0)

    def joint_condition(self, sums: Histogram, move: int, candidate: int) -> Any:
        """Return the condition behind `joint_gains(...)[move, candidate]`."""
        is_suffix, cut = divmod(candidate, self.n_levels - 1)
        order = self._order(sums.residual[[move]], sums.hessian[[move]])[0]
        return self._set(order[cut + 1 :] if is_suffix else order[: cut + 1])

    def _order(self, residual: Array, hessian: Array) -> Array:
        """Sort the levels by their effect, separately for each move."""
        effects = _effects(residual[:, self.members], hessian[:, self.members])
        return self.members[effects.argsort(axis=1, kind="stable")]

    def _split(self, group: Array, sums: Sums) -> list[Array]:
        """Return the best two parts of the group, or nothing if they gain too little."""
        if len(group) < 2:
            return []
        order = _first_component(_effects(sums.moments[:, group], sums.hessian[:, group]))
        group = group[order.argsort(kind="stable")]
        moments, hessian = (sum_[:, group].cumsum(axis=1) for sum_ in sums[:2])
        shares = hessian / (hessian[:, -1:] + 1e-30)
        gains = (moments - shares * moments[:, -1:]) ** 2 / (hessian * (1 - shares) + sums.ridge)
        cut = int(gains.sum(axis=0)[:-1].argmax())
        return np.split(group, [cut + 1]) if gains[:, cut].sum() > sums.min_gain else []

    def _set(self, codes: Array, may_negate: bool = True) -> LevelSet:
        """Return the set of these codes. If rare levels may go either way, the list is short."""
        is_member = np.zeros(self.n_codes, dtype=bool)
        is_member[codes] = True
        *per_level, has_rare, has_missing = is_member.tolist()
        is_long = may_negate and 2 * sum(per_level) > len(per_level)
        is_negated = has_rare if self.learns_rare else is_long
        pairs = zip(self.column.levels, per_level, strict=True)
        listed = tuple(level for level, is_in in pairs if is_in != is_negated)
        made = LevelSet(self.column, "not in" if is_negated else "in", listed, float(has_missing))
        return made if self.learns_missing else made.with_usual_for_missing()


def _effects(moments: Array, hessian: Array) -> Array:
    """Return each level's effect, less the mean of its row and shrunk toward it."""
    mean = moments.sum(axis=1, keepdims=True) / (hessian.sum(axis=1, keepdims=True) + 1e-30)
    return np.asarray((moments - mean * hessian) / (hessian + LEVEL_SMOOTHING))


def _first_component(effects: Array) -> Array:
    """Reduce (n_outputs, n) effects to the n numbers along which they differ most."""
    if len(effects) == 1:
        return np.asarray(effects[0])
    return np.asarray(np.linalg.svd(effects, full_matrices=False).Vh[0])


Grid = NumericGrid | LevelGrid
