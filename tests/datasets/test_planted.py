import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from nsdt.datasets import planted
from nsdt.errors import InputError


def test_the_labels_follow_the_stated_rules_and_weights():
    dataset = planted.load(n_rows=40_000)
    queries = [
        "age <= 40 and plan in ['basic', 'trial']",
        "debt_ratio > 0.6 and income <= 45000",
        "tenure > 7 and region in ['east', 'north']",
    ]
    fired = np.column_stack([dataset.X.eval(query) for query in queries])
    np.testing.assert_array_equal(fired.T, [rule.holds(dataset.X) for rule in planted.RULES])
    fit = LogisticRegression(C=1e6).fit(fired, dataset.y)
    assert fit.coef_[0] == pytest.approx([rule.weight for rule in planted.RULES], abs=0.3)
    assert fit.intercept_[0] == pytest.approx(planted.INTERCEPT, abs=0.1)
    assert (fired.any(axis=1) != dataset.y).mean() == pytest.approx(0.06, abs=0.01)


def test_every_feature_is_in_a_rule_or_irrelevant():
    used = [condition.feature for rule in planted.RULES for condition in rule.conditions]
    assert sorted([*used, *planted.IRRELEVANT]) == sorted(planted.load().X)


def test_the_seed_decides():
    assert planted.load().fingerprint == planted.load().fingerprint
    assert planted.load().fingerprint != planted.load(seed=1).fingerprint


def test_a_bad_size_is_refused():
    with pytest.raises(InputError, match=r"n_rows .* not -5"):
        planted.load(n_rows=-5)
