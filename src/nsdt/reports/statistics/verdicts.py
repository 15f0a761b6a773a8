"""From an interval to a verdict. docs/paper/verdicts.md states these rules."""

import math
from collections.abc import Iterable

from nsdt.reports.statistics.intervals import Interval
from nsdt.reports.table import MISSING, Blank

MARGIN = 0.005  # a difference smaller than this does not matter
HOLDS, FAILS, TIE, UNDECIDED, ONE_SEED = "holds", "does not hold", "tie", "undecided", "one seed"

Verdict = str | Blank


def verdict(interval: Interval | None, bar: float, *, can_tie: bool = False) -> Verdict:
    """Judge the claim that a figure is above `bar`.

    >>> small = Interval(estimate=0.001, radius=0.003, n_fits=5)
    >>> verdict(small, 0.0), verdict(small, 0.0, can_tie=True), verdict(small, -MARGIN)
    ('undecided', 'tie', 'holds')
    """
    if interval is None:
        return MISSING
    if math.isinf(interval.radius):
        return ONE_SEED
    if interval.low > bar:
        return HOLDS
    if interval.high <= bar:
        return FAILS
    if can_tie and interval.low >= -MARGIN and interval.high <= MARGIN:
        return TIE
    return UNDECIDED


def joint_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    """Judge a claim that needs all of its parts to hold."""
    precedence: list[Verdict] = [FAILS, MISSING, ONE_SEED, UNDECIDED, TIE, HOLDS]
    return min(verdicts, key=precedence.index)
