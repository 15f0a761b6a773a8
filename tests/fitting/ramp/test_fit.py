"""The form of the fitted rules, and tables whose right rules are known."""

from itertools import combinations, pairwise, product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance, r2_score

from nsdt import RampRulesClassifier, RampRulesRegressor
from nsdt.rules.card import by_column


def normal(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("abc")), rng


def ends(rule):
    return [end for ramp in rule.conditions for end in (ramp.low, ramp.high)]


@pytest.fixture(scope="module")
def table():
    X, rng = normal(1500)
    X["shop"] = pd.Categorical(rng.integers(12, size=1500))
    y = np.sin(2 * X.a) + X.b * X.c + X.shop.astype(int) % 4 + rng.normal(size=1500)
    return X.mask(rng.random(X.shape) < 0.05), y


@pytest.fixture(scope="module")
def rules(table):
    return RampRulesRegressor(max_interactions=3, random_state=0).fit(*table).rules_


def test_segments_and_groups_never_overlap_and_the_other_rules_join_columns(rules):
    own, joint = by_column(rules)
    segments = sorted(ends(r) for r in own["a"].values() if r.conditions[0].kind == "ramp")
    assert len(segments) > 2
    assert all(first[1] <= second[0] for first, second in pairwise(segments))
    groups = [rule.conditions[0].table for rule in own["shop"].values()]
    assert len(groups) > 2
    assert not any(first @ second for first, second in combinations(groups, 2))
    assert len(joint) == 3
    assert all(len({c.column.name for c in rule.conditions}) > 1 for rule in joint.values())


def test_without_interactions_every_rule_has_one_condition(table):
    model = RampRulesRegressor(max_interactions=0, teacher=None, random_state=0).fit(*table)
    assert {len(rule.conditions) for rule in model.rules_} == {1}


def test_the_order_of_the_columns_does_not_matter(table, rules):
    X, y = table
    model = RampRulesRegressor(max_interactions=3, random_state=0).fit(X.iloc[:, ::-1], y)
    assert model.rules_.digest == rules.digest


def test_a_dropped_segment_leaves_its_curve_flat_there(table, rules):
    X, y = table
    number, segment = next(iter(by_column(rules)[0]["a"].items()))
    refitted = by_column(rules.refit(X, y, drop=[number]))[0]["a"].values()
    points = np.array(ends(segment))
    low, high = sum(rule.weight * rule.conditions[0].truth(points) for rule in refitted)
    assert low == high


def test_a_step_and_a_slope_get_two_rules():
    X, rng = normal(3000)
    y = 2 * (X.a > 0) + X.b.clip(-1, 1) + 0.2 * rng.normal(size=3000)
    step, slope = RampRulesRegressor(random_state=0).fit(X, y).rules_
    assert [step.weight, *ends(step)] == pytest.approx([2, 0, 0], abs=0.03)
    assert [slope.weight, *ends(slope)] == pytest.approx([2, -1, 1], abs=0.06)


@pytest.mark.parametrize("seed", range(3))
def test_sixty_rows_of_an_exact_rule_get_that_rule(seed):
    X, _ = normal(60, seed)
    y = (X.a > 0) & (X.b > 0)
    model = RampRulesClassifier(random_state=0).fit(X, y)
    (rule,) = model.rules_
    assert {c.column.name for c in rule.conditions} == {"a", "b"}
    assert model.score(X, y) > 0.96


def test_one_huge_amount_leaves_the_rules_of_the_other_rows():
    X, rng = normal(300)
    mean = 1000 * np.exp(X.a > 0)
    y = np.where(X.index == 3, 4e9, rng.gamma(4, mean / 4))
    with pytest.warns(UserWarning, match=r"4e\+09 is far above the rest"):
        model = RampRulesRegressor(loss="gamma", random_state=0).fit(X, y)
    assert np.abs(model.predict(X) / mean - 1).mean() < 0.1


@pytest.mark.parametrize("loss", ["gamma", "poisson"])
def test_an_amount_that_varies_little_is_fitted_refitted_and_simplified(loss):
    X, rng = normal(600)
    y = 1000 + 4 * (X.a > 0) + 0.5 * (X.b > 0) + 0.5 * rng.normal(size=600)
    rules = RampRulesRegressor(loss=loss, random_state=0).fit(X, y).rules_
    assert len(rules) > 1
    for model in (rules, rules.refit(X, y), rules.simplify(X, y, 1)):
        assert r2_score(y, model.predict(X)) > 0.91


def test_gamma_predictions_add_up_to_the_training_total():
    X, rng = normal(1000)
    y = np.exp(X.a + rng.normal(size=1000))
    model = RampRulesRegressor(loss="gamma", random_state=0).fit(X, y)
    assert model.predict(X).sum() == pytest.approx(y.sum(), rel=1e-3)


@pytest.mark.parametrize(
    "counts", [[10, 990, 30, 970, 100, 900], [20, 980, 50, 450, 30, 70, 3, 2997]], ids=len
)
def test_a_few_rows_of_counts_give_their_rates(counts):
    bad, good = np.reshape(counts, (-1, 2)).T
    X = pd.DataFrame({"grade": list("aabbccdd")[: len(counts)]})
    model = RampRulesClassifier(random_state=0).fit(X, [1, 0] * len(bad), counts)
    np.testing.assert_allclose(model.predict_proba(X)[::2, 1], bad / (bad + good), 0.05, 0.002)


def test_six_cells_of_claims_give_their_rates():
    X = pd.DataFrame({"zone": list("abcdef")})
    claims, years = np.array([[100, 300, 150, 40, 500, 80], [1000, 1000, 500, 800, 1000, 2000]])
    model = RampRulesRegressor(loss="poisson", random_state=0).fit(X, claims, exposure=years)
    np.testing.assert_allclose(model.predict(X), claims / years, rtol=0.02, atol=0.008)


@pytest.mark.parametrize("seed", range(3))
def test_a_tariff_of_64_cells_is_fitted_about_as_well_as_by_a_glm(seed):
    rng, X = np.random.default_rng(seed), pd.DataFrame(product(range(4), repeat=3))
    exposure = 1000 * np.prod(np.array([0.2, 0.5, 1, 1.5])[X], axis=1)
    rate = 0.15 * np.exp(X @ [0.08, 0.18, -0.18])
    claims, X = rng.poisson(rate * exposure), X.astype("category")
    model = RampRulesRegressor(loss="poisson", random_state=seed).fit(X, claims, exposure=exposure)
    glm = PoissonRegressor(alpha=1e-8, tol=1e-8).fit(pd.get_dummies(X), claims / exposure, exposure)
    ours, theirs = (
        64 * mean_poisson_deviance(claims, exposure * predicted)
        for predicted in (model.predict(X), glm.predict(pd.get_dummies(X)))
    )
    assert ours < theirs + 4


def test_the_tails_of_a_curve_follow_the_data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(48, 14, 20_000).clip(18, 90).round()})
    claims = rng.poisson(0.2 * np.exp((25 - X.age).clip(0) / 10 + (X.age - 72).clip(0) / 15))
    expected = RampRulesRegressor(loss="poisson", random_state=0).fit(X, claims).predict(X)
    for tail in (X.age <= 22, X.age > 75):
        assert claims[tail].sum() / expected[tail].sum() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("teacher", ["boosting", None])
def test_the_rows_of_one_customer_are_not_taken_for_independent_evidence(teacher):
    X, rng = normal(200)
    customer, y = np.arange(200).repeat(8), rng.random(200).repeat(8) < 0.5
    X = X.loc[customer].assign(month=np.tile(range(8), 200))
    model = RampRulesClassifier(teacher=teacher, random_state=0).fit(X, y, groups=customer)
    assert len(model.rules_) == 0


def test_a_wide_table_keeps_the_columns_that_matter():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 300))
    y = rng.random(300) < expit(3 * X[:, 17] - 3 * X[:, 290])
    model = RampRulesClassifier(teacher=None, max_rules=4, random_state=0).fit(X, y)
    assert set(np.argsort(-model.feature_importances_)[:2]) == {17, 290}
