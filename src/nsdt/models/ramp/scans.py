"""For one column, the best condition to add to each of many rules, found from histograms."""

from typing import NamedTuple

import numpy as np

from nsdt.models.ramp.penalties import Penalties
from nsdt.models.ramp.sample import Array, Sample
from nsdt.rules.ramps import LevelSet, MissingTest, Ramp
from nsdt.rules.weights import SLOPES
from nsdt.tabular.columns import CategoricalColumn, NumericColumn

SET_SMOOTHING = 3.0  # in curvature; keeps rare levels from the ends of the order
FARTHEST = 1e290  # leaves a ramp room to be moved and rounded without overflow


class Histogram(NamedTuple):
    """Sums by code, as (parents, codes), for p·t: a parent's output p times a new condition t.

    The gain of p·t is the drop in deviance when it joins a companion x, by one Newton step.
    """

    residual: Array  # Σ g·p, with g made orthogonal to x
    curvature: Array  # Σ h·p²
    overlap: Array  # Σ h·p·x / sqrt(Σ h·x²)


def _gain(sums: Histogram, l2: float, sign: Array) -> Array:
    residual, curvature, overlap = sums
    gain = residual**2 / (np.maximum(curvature - overlap**2, 0) + l2)
    return np.where(residual * sign < 0, 0, gain)


class RampScan:
    """Tries ramps between the typical values of bins that are 1, 2, 4, ... apart, and "missing"."""

    def __init__(
        self, column: NumericColumn, values: Array, learns_missing: bool, trend: int, cost: float
    ) -> None:
        last = column.n_bins - 1
        spans = {
            (values[max(start, 0)], values[min(start + width, last)])
            for width in (1, 2, 4, 8, 16, 32, 64)
            for start in range(-(width // 2), last, max(width // 4, 1))
        }
        self.candidates: list[Ramp | MissingTest] = [
            Ramp(column, operator, float(low), float(high), missing)
            for low, high in sorted(spans)
            if -FARTHEST < low < high < FARTHEST
            for operator in ("above", "below")
            for missing in (0.0, 1.0)[: 1 + learns_missing]
        ]
        self.candidates += [MissingTest(column, 1.0), MissingTest(column, 0.0)] * learns_missing
        values = values if learns_missing else np.append(values[:-1], column.usual)
        self.learns_missing, self.cost = learns_missing, cost
        truths = [candidate.truth(values) for candidate in self.candidates]
        self.truths = np.array(truths).reshape(-1, len(values)).T
        self.signs = trend * np.array([SLOPES.get(c.operator, 0) for c in self.candidates])

    def gains(self, histogram: Histogram, l2: float, parent_signs: Array) -> Array:
        """Return (parents, candidates) gains; 0 where monotonicity forbids the candidate."""
        residual, curvature, overlap = histogram
        sums = residual @ self.truths, curvature @ self.truths**2, overlap @ self.truths
        gains = _gain(Histogram(*sums), l2, np.sign(parent_signs[:, None] + self.signs))
        return np.where(parent_signs[:, None] * self.signs < 0, 0, gains)

    def condition(self, histogram: Histogram, parent: int, candidate: int) -> Ramp | MissingTest:
        return self._candidate(candidate)

    def half(self, counts: Array) -> Ramp | MissingTest | None:
        """The candidate whose truth varies most over rows with these counts of codes."""
        shares = counts / counts.sum()
        variances = shares @ self.truths**2 - (shares @ self.truths) ** 2
        return self._candidate(int(variances.argmax())) if self.candidates else None

    def _candidate(self, number: int) -> Ramp | MissingTest:
        found = self.candidates[number]
        if found.kind == "ramp" and not self.learns_missing:
            return found.with_usual_for_missing()
        return found


class SetScan:
    """Orders the levels by their residuals, and tries each head and each tail of that order."""

    def __init__(
        self, column: CategoricalColumn, learns_missing: bool, penalties: Penalties
    ) -> None:
        self.column, self.learns_missing = column, learns_missing
        # Pooled levels cannot be listed, so they are left out unless the column has no others.
        n_levels = len(column.levels)
        self.codes = [*range(max(n_levels, 1)), *[n_levels + 1] * learns_missing]
        self.cost = penalties.condition + penalties.level * max(len(self.codes) - 2, 0)

    def gains(self, histogram: Histogram, l2: float, parent_signs: Array) -> Array:
        order = self._order(histogram)
        heads = [np.take_along_axis(part, order, axis=1).cumsum(axis=1) for part in histogram]
        sums = [np.hstack([head[:, :-1], head[:, -1:] - head[:, :-1]]) for head in heads]
        return _gain(Histogram(*sums), l2, parent_signs[:, None])

    def condition(self, histogram: Histogram, parent: int, candidate: int) -> LevelSet:
        is_tail, cut = divmod(candidate, len(self.codes) - 1)
        order = self._order(Histogram(*(part[[parent]] for part in histogram)))[0]
        inside = set(order[cut + 1 :] if is_tail else order[: cut + 1])
        levels = self.column.levels
        negate = 2 * len(inside & set(range(len(levels)))) > len(levels) if levels else 0 in inside
        listed = tuple(level for code, level in enumerate(levels) if (code in inside) != negate)
        missing = float(len(levels) + 1 in inside)
        found = LevelSet(self.column, "not in" if negate else "in", listed, missing)
        return found if self.learns_missing else found.with_usual_for_missing()

    def half(self, counts: Array) -> LevelSet | None:
        """The commonest level."""
        levels = self.column.levels
        if len(levels) < 2:
            return None
        found = LevelSet(self.column, "in", (levels[counts[: len(levels)].argmax()],), 0.0)
        return found if self.learns_missing else found.with_usual_for_missing()

    def _order(self, histogram: Histogram) -> Array:
        residual, curvature = histogram.residual[:, self.codes], histogram.curvature[:, self.codes]
        mean = residual.sum(1, keepdims=True) / (curvature.sum(1, keepdims=True) + 1e-9)
        effects = (residual - mean * curvature) / (curvature + SET_SMOOTHING)
        return np.array(self.codes)[effects.argsort(axis=1, kind="stable")]


def make_scan(sample: Sample, place: int, trend: int, penalties: Penalties) -> RampScan | SetScan:
    column, learns_missing = sample.columns[place], sample.learns_missing(place)
    if column.type == "numeric":
        return RampScan(column, sample.values[place], learns_missing, trend, penalties.condition)
    return SetScan(column, learns_missing, penalties)
