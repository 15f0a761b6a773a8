import numpy as np
import pandas as pd
import pytest

from nsdt import RampRulesClassifier, RampRulesRegressor
from nsdt.rules.card import card
from scripts.benchmark.intervals import hits


def test_most_intervals_hold_the_true_effect():
    held = [hit for seed in range(4) for hit in hits("squared_error", 1000, seed)]
    assert len(held) > 40
    assert 0.8 <= np.mean(held) < 1  # these few points allow no narrower range


@pytest.mark.parametrize("n_repeats", [1, 4])
def test_a_difference_of_two_means_has_its_textbook_interval(n_repeats):
    rng, person = np.random.default_rng(0), np.arange(800).repeat(n_repeats)
    X, y = pd.DataFrame({"arm": list("ab") * 400}), rng.normal([0, 50] * 400, 100)
    model = RampRulesRegressor(intervals=True, teacher=None, random_state=0)
    (table,) = card(model.fit(X.loc[person], y[person], groups=person).rules_).tables
    widths = [np.subtract(row.statistics.upper, row.statistics.lower).max() for row in table.rows]
    assert max(widths) == pytest.approx(2 * 1.645 * 100 * (2 / 400) ** 0.5, rel=0.2)


def test_each_class_gets_an_interval_for_a_joint_rule():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(600, 2)), columns=["a", "b"])
    y = np.where(rng.random(600) < 0.8 * X.a * X.b, 2, rng.integers(3, size=600))
    model = RampRulesClassifier(intervals=True, teacher=None, random_state=0).fit(X, y)
    (joint,) = card(model.rules_).joint
    lower, upper = np.array([joint.statistics.lower, joint.statistics.upper])[:, 0]
    assert ((lower < joint.rule.weights) & (joint.rule.weights < upper)).all()
