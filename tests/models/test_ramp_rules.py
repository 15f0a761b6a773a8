import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.metrics import log_loss, roc_auc_score

from nsdt import RampRulesClassifier, RuleSet
from nsdt.datasets import planted
from nsdt.errors import InputError
from tests.rules.printed import probabilities_from_text


@pytest.fixture(scope="module")
def rules(mixed):
    return RampRulesClassifier(random_state=0).fit(*mixed).rules_


def test_the_printed_text_is_the_model(rules):
    X = planted.load(n_rows=300, seed=5).X.astype({"plan": object, "region": object})
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.15)
    X.loc[::7, ["plan", "region"]] = "unseen"
    text = str(rules)
    assert "[missing" in text
    from_text = probabilities_from_text(text, X)
    np.testing.assert_allclose(from_text, rules.predict_proba(X)[:, 1], atol=1e-6, rtol=0)


def test_a_set_without_levels_prints_as_a_test_for_missing():
    y = np.arange(200) % 3 == 0
    X = pd.DataFrame({"boat": pd.Series(map("B{}".format, range(200))).where(y)})
    rules = RampRulesClassifier(random_state=0).fit(X, y).rules_
    assert str(rules.rules[0].conditions[0]) in ("boat is missing", "boat is not missing")
    from_text = probabilities_from_text(str(rules), X)
    np.testing.assert_allclose(from_text, rules.predict_proba(X)[:, 1], atol=1e-6, rtol=0)


@pytest.mark.parametrize("direction", [0, 1, -1])
@pytest.mark.parametrize("cast", [lambda days: days, lambda days: pd.to_datetime(days, unit="D")])
def test_a_value_beyond_the_training_range_is_not_taken_for_a_missing_one(cast, direction):
    rng = np.random.default_rng(0)
    is_open = rng.random(600) < 0.3
    X = pd.DataFrame({"closed": cast(np.where(is_open, np.nan, np.arange(600)))})
    y = rng.random(600) < np.where(is_open, 0.9, 0.1)
    rules = RampRulesClassifier(monotonic_cst=[direction], random_state=0).fit(X, y).rules_
    assert str(rules.rules[0].conditions[0]) in ("closed is missing", "closed is not missing")
    new = pd.DataFrame({"closed": cast(np.array([-5000, 300, 5000, np.nan]))})
    assert rules.predict(new).tolist() == [False, False, False, True]
    from_text = probabilities_from_text(str(rules), new)
    np.testing.assert_allclose(from_text, rules.predict_proba(new)[:, 1], atol=1e-6, rtol=0)


@pytest.mark.parametrize("present", [np.ones(3000), np.full(3000, "a", dtype=object)])
def test_an_effect_is_not_split_between_a_rule_and_its_mirror(present):
    rng = np.random.default_rng(0)
    is_missing = rng.random(3000) < 0.25
    X = pd.DataFrame({"x": present, "other": rng.normal(size=3000)})
    X["x"] = X["x"].mask(is_missing)
    y = rng.random(3000) < np.where(is_missing, 0.8, 0.15)
    (rule,) = RampRulesClassifier(random_state=0).fit(X, y).rules_
    assert abs(rule.weight) == pytest.approx(np.log(0.8 / 0.2 * 0.85 / 0.15), abs=0.3)


def test_a_separable_table_gets_no_mirror_rule():
    X = pd.DataFrame(np.random.default_rng(0).choice(list("pqr"), (600, 2)), columns=["a", "b"])
    rules = RampRulesClassifier(random_state=0).fit(X, (X.a == "p") & (X.b != "q")).rules_
    correlations = np.corrcoef(rules.contributions(X).T) - np.eye(len(rules))
    assert np.abs(correlations).max() < 0.999


@pytest.mark.parametrize("cast", [lambda x: x, lambda x: np.where(x > 0, "up", "down")])
def test_it_finds_an_xor_of_two_features(cast):
    values = np.random.default_rng(0).normal(size=(3000, 5))
    X, y = pd.DataFrame(cast(values)), (values[:, 0] > 0) != (values[:, 1] > 0)
    model = RampRulesClassifier(random_state=0).fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) > 0.95


def test_a_ramp_may_reach_the_last_possible_date():
    days = np.random.default_rng(0).integers(1, 10**6, 300) * np.timedelta64(86_400, "s")
    y = np.arange(300) % 2
    X = pd.DataFrame({"end": np.datetime64("9999-12-31T23:59:59") - days * (1 - y)})
    model = RampRulesClassifier(random_state=0).fit(X, y)
    assert model.score(X, y) > 0.9


def test_it_finds_the_planted_rules_and_little_else():
    data, fresh = planted.load(), planted.load(seed=1)
    model = RampRulesClassifier(random_state=0).fit(data.X, data.y)
    found = [{c.column.name for c in rule.conditions} for rule in model.rules_.rules[:3]]
    assert all({c.feature for c in rule.conditions} in found for rule in planted.RULES)
    assert len(model.rules_) <= 10
    best = roc_auc_score(fresh.y, planted.probability(fresh.X))
    assert roc_auc_score(fresh.y, model.decision_function(fresh.X)) > best - 0.015


def test_a_higher_max_rules_does_not_grow_a_small_tables_model(rules, mixed):
    larger = RampRulesClassifier(max_rules=256, random_state=0).fit(*mixed).rules_
    assert str(larger) == str(rules)


def many_weak_effects(n_rows, seed):
    """64 flags, each of which moves the log-odds by 0.4, so that 32 rules are too few."""
    rng = np.random.default_rng(seed)
    X = rng.integers(2, size=(n_rows, 64)).astype(float)
    return X, rng.logistic(size=n_rows) < 0.4 * (X.sum(axis=1) - 32)


@pytest.fixture(scope="module")
def large_model():
    model = RampRulesClassifier(max_rules=128, max_conditions=1, teacher=None, random_state=0)
    return model.fit(*many_weak_effects(10_000, seed=0))


def test_on_a_large_table_more_rules_predict_better(large_model):
    small_model = clone(large_model).set_params(max_rules=32)
    small_model.fit(*many_weak_effects(10_000, seed=0))
    X, y = many_weak_effects(5000, seed=1)
    assert len(small_model.rules_) == 32
    assert len({c.column.name for rule in large_model.rules_ for c in rule.conditions}) == 64
    large, small = (log_loss(y, model.predict_proba(X)) for model in (large_model, small_model))
    assert large < small - 0.05


@pytest.mark.parametrize("n_rows", [800, 10_000])
def test_at_the_default_size_noise_features_add_little_beside_a_real_one(n_rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 10))).assign(real=rng.integers(2, size=n_rows))
    probability = np.where(X.real == 1, 0.8, 0.2)
    model = RampRulesClassifier(random_state=0)
    model.fit(X, rng.random(n_rows) < probability)
    assert len(model.rules_) <= 3
    assert np.abs(model.predict_proba(X)[:, 1] - probability).mean() < 0.03


@pytest.mark.parametrize(("n_rows", "max_rules"), [(800, 32), (10_000, 100)])
def test_pure_noise_gets_the_base_rate(n_rows, max_rules):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n_rows, 10)), rng.random(n_rows) < 0.3
    model = RampRulesClassifier(max_rules=max_rules, random_state=0).fit(X, y)
    assert len(model.rules_) <= 2
    assert np.abs(model.predict_proba(X)[:, 1] - y.mean()).mean() < 0.05


def test_max_rules_and_max_conditions_bind(rules, mixed):
    assert len(rules) > 2
    assert max(len(rule.conditions) for rule in rules) > 1
    small = RampRulesClassifier(max_rules=2, max_conditions=1, random_state=0).fit(*mixed).rules_
    assert [len(rule.conditions) for rule in small] == [1, 1]


@pytest.mark.parametrize("direction", [1, -1])
def test_a_monotonic_feature_never_turns_back_even_after_a_refit(direction, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(0, 10, 2000), "z": rng.normal(size=2000)})
    X["c"] = rng.choice(["a", "b"], 2000)
    y = rng.logistic(size=2000) < 3 * np.sin(X.x) + X.z * (X.x - 5) / 2 + 2 * (X.c == "a")
    sweep = X[:40].loc[np.repeat(range(40), 200)].assign(x=np.tile(np.linspace(-1, 11, 200), 40))

    def steps(rules):
        return direction * np.diff(rules.decision_function(sweep).reshape(40, 200))

    assert steps(RampRulesClassifier(random_state=0).fit(X, y).rules_).min() < -0.01
    model = RampRulesClassifier(monotonic_cst={"x": direction}, random_state=0).fit(X, y)
    model.rules_.save(tmp_path / "model.json")
    loaded = RuleSet.load(tmp_path / "model.json")
    assert steps(loaded).max() > 0.01
    for rules in (loaded, loaded.refit(X, y, drop=[1]), loaded.refit(X, ~y)):
        assert steps(rules).min() >= -1e-12


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"plan": 1}, "no order"),
        ({"aeg": 1}, "'aeg'"),
        ({"age": 2}, "not 2"),
        ([1, 0], "9 columns"),
    ],
)
def test_bad_constraints_are_named(mixed, constraints, message):
    with pytest.raises(InputError, match=message):
        RampRulesClassifier(monotonic_cst=constraints).fit(*mixed)


def test_dropping_a_rule_refits_the_others(rules, mixed):
    X, y = mixed
    refitted = rules.refit(X, y, drop=[1])
    assert {r.conditions for r in refitted} <= {r.conditions for r in rules.rules[1:]}
    merely_dropped = rules.decision_function(X) - rules.contributions(X)[1]
    assert log_loss(y, refitted.predict_proba(X)) < log_loss(y, 1 / (1 + np.exp(-merely_dropped)))
    assert refitted.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.003)
    with pytest.raises(InputError, match="no rule 0"):
        rules.refit(X, y, drop=[0])
    with pytest.raises(InputError, match=r"both of \[0, 1\]"):
        rules.refit(X, y * 0)


_rng = np.random.default_rng(0)
NORMAL = pd.DataFrame(_rng.normal(size=(2000, 3)), columns=list("abc"))
CHANCE = _rng.random(2000)


@pytest.mark.parametrize("teacher", ["boosting", None])
def test_a_feature_without_interactions_adds_the_same_to_every_row(teacher):
    X = NORMAL
    y = expit(3 * (X["a"] > 0) * (X["b"] > 0) + X["c"]) > CHANCE

    def effects_of_a(**settings):
        model = RampRulesClassifier(teacher=teacher, random_state=0, **settings).fit(X, y)
        high, low = (logit(model.predict_proba(X.assign(a=a))[:, 1]) for a in (1.0, -1.0))
        return high - low

    assert np.ptp(effects_of_a()) > 1
    assert np.ptp(effects_of_a(no_interaction=["a"])) < 1e-4


@pytest.mark.parametrize("teacher", ["boosting", None])
def test_a_special_value_is_not_read_as_an_amount(teacher):
    X = NORMAL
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


def draw(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers([6, 5, 4], size=(n_rows, 3)), columns=list("abc"))
    log_odds = 0.5 * X["a"] - 0.5 * X["b"] + 1.2 * (X["c"] == 0) * (X["a"] > 2) - 1
    return X, (rng.random(n_rows) < expit(log_odds)).astype(int)


def auc(model):
    X, y = draw(20_000, seed=9)
    return roc_auc_score(y, model.predict_proba(X)[:, 1])


@pytest.mark.parametrize("teacher", ["boosting", None])
def test_rows_grouped_with_their_counts_fit_as_well_as_the_rows(teacher):
    X, y = draw(20_000, seed=0)
    groups = X.assign(y=y).value_counts().reset_index()
    assert len(groups) == 240
    model = RampRulesClassifier(teacher=teacher, random_state=0)
    of_rows = auc(model.fit(X, y))
    assert auc(model.fit(groups[X.columns], groups["y"], groups["count"])) > of_rows - 0.01


@pytest.mark.parametrize("heavy_row", range(3))
def test_one_heavy_row_does_not_hide_the_others(heavy_row):
    X, y = draw(2000, seed=0)
    weight = np.where(np.arange(2000) == heavy_row, 1000, 1)
    peer = lightgbm.LGBMClassifier(learning_rate=0.05, n_jobs=1, verbose=-1).fit(X, y, weight)
    model = RampRulesClassifier(random_state=0).fit(X, y, weight)
    assert auc(model) > auc(peer) - 0.03
