import math

import pytest

from nsdt.reports.statistics.intervals import Interval
from nsdt.reports.statistics.verdicts import joint_verdict, verdict
from nsdt.reports.table import MISSING


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0.001, 0.004, "holds"),  # small, but above the bar
        (-0.004, -0.001, "does not hold"),
        (-0.004, 0.004, "tie"),
        (-0.006, 0.001, "undecided"),
        (-0.001, 0.006, "undecided"),
    ],
)
def test_a_claim_that_one_model_beats_another(low, high, expected):
    interval = Interval((low + high) / 2, (high - low) / 2, 5)
    assert verdict(interval, 0.0, can_tie=True) == expected


def test_an_unbounded_interval_gives_no_verdict():
    assert verdict(Interval(0.9, math.inf, 1), 0.0) == "one seed"


def test_a_claim_of_several_parts_is_as_weak_as_its_weakest():
    order = ["does not hold", MISSING, "one seed", "undecided", "tie", "holds"]
    for start, weakest in enumerate(order):
        assert joint_verdict(reversed(order[start:])) == weakest
