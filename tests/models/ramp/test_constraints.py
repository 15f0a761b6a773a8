import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from nsdt import RampRulesClassifier

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(2000, 3)), columns=list("abc"))
CHANCE = rng.random(2000)


@pytest.mark.parametrize("teacher", ["boosting", None])
def test_a_feature_without_interactions_adds_the_same_to_every_row(teacher):
    y = expit(3 * (X["a"] > 0) * (X["b"] > 0) + X["c"]) > CHANCE

    def effects_of_a(**settings):
        model = RampRulesClassifier(teacher=teacher, random_state=0, **settings).fit(X, y)
        high, low = (logit(model.predict_proba(X.assign(a=a))[:, 1]) for a in (1.0, -1.0))
        return high - low

    assert np.ptp(effects_of_a()) > 1
    assert np.ptp(effects_of_a(no_interaction=["a"])) < 1e-4


@pytest.mark.parametrize("teacher", ["boosting", None])
def test_a_special_value_is_not_read_as_an_amount(teacher):
    is_coded = np.arange(2000) % 10 == 0
    y = np.where(is_coded, 0.05, expit(2 * X["a"])) > CHANCE
    model = RampRulesClassifier(special={"a": [98]}, teacher=teacher, random_state=0)
    model.fit(X.assign(a=X["a"].mask(is_coded, 98)), y)
    below, coded, above = model.predict_proba(pd.DataFrame({"a": [97, 98, 99], "b": 0, "c": 0}))
    assert coded[1] < 0.15
    assert min(below[1], above[1]) > 0.9


def test_a_few_rows_score_exactly_as_they_do_among_many():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=600), "late": rng.choice([0, 1, 2, 3, 98], 600)})
    y = X["a"] + X["late"] % 7 + rng.normal(size=600) > 1
    X.loc[::9, "a"] = np.nan
    model = RampRulesClassifier(special={"late": [98]}, random_state=0).fit(X, y)
    assert any(c.kind == "ramp" for rule in model.rules_.rules for c in rule.conditions)
    np.testing.assert_array_equal(
        model.rules_.contributions(X[:100]), model.rules_.contributions(X)[:100]
    )
