import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from nsdt import RampRulesClassifier, RampRulesRegressor
from nsdt.fitting.ramp.search import Constraints
from nsdt.fitting.ramp.teacher import AdditiveModel, fit_teacher
from nsdt.fitting.sample import Sample
from nsdt.table.objectives import Gamma, Logistic, Poisson, Softmax, SquaredError
from nsdt.table.schema import learn_columns


def read(X, y, objective, special=None):
    columns = learn_columns(X, n_bins=32, special=special or {})
    values = {column.name: column.read(X[column.name]) for column in columns}
    return Sample(values, y, objective.targets(y), np.ones(len(y)), objective), columns


def additive_scores(X, y, objective, monotonic=None, special=None, is_training=True):
    model = AdditiveModel(*read(X, y, objective, special), monotonic or {})
    return model.scores(np.broadcast_to(is_training, len(y)))


def features(n_rows, rng):
    X = pd.DataFrame(rng.uniform(-2, 2, (n_rows, 3)), columns=["a", "b", "noise"])
    return X.assign(zone=rng.choice(list("pqrs"), n_rows))


@pytest.mark.parametrize(
    ("objective", "draw"),
    [
        (Logistic(), lambda score, rng: (rng.random(len(score)) < expit(score)).astype(int)),
        (SquaredError(), lambda score, rng: rng.normal(score)),
        (Poisson(), lambda score, rng: rng.poisson(np.exp(score)).astype(float)),
        (Gamma(), lambda score, rng: rng.exponential(np.exp(score))),
    ],
)
def test_it_recovers_curves_and_levels(objective, draw):
    rng = np.random.default_rng(0)
    X = features(20_000, rng)
    truth = (np.sin(2 * X.a) - 0.3 * X.b**2 + (X.zone == "q")).to_numpy()
    (scores,) = additive_scores(X, draw(truth, rng), objective)
    assert np.abs(scores - truth).mean() < 0.12 * truth.std()


def test_each_class_gets_its_own_curves():
    rng = np.random.default_rng(0)
    X = features(8000, rng)
    truth, objective = np.array([X.a, np.abs(X.b), X.zone == "q"]), Softmax(3)
    scores = additive_scores(X, (truth + rng.gumbel(size=truth.shape)).argmax(axis=0), objective)
    assert np.abs(objective.inverse_link(scores) - objective.inverse_link(truth)).mean() < 0.02


@pytest.mark.parametrize(
    ("objective", "cuts"), [(Logistic(), [2.5]), (Softmax(3), [-1, 1])], ids=["rare", "three"]
)
def test_it_converges_on_correlated_columns(objective, cuts):
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    X = pd.DataFrame(x[:, None] + rng.normal(0, 0.3, (2000, 40))).add_prefix("x")
    y = np.digitize(x + rng.normal(0, 0.3, 2000), cuts)
    sample, _ = read(X, y, objective)
    fitted = sample.deviance(additive_scores(X, y, objective))
    assert fitted < 0.5 * sample.deviance(sample.scores(sample.constant()))


def test_levels_that_say_nothing_are_shrunk_together():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame({"id": pd.Categorical(np.arange(4000) % 200)}), rng.normal(size=4000)
    level_means = pd.Series(y).groupby(X["id"], observed=True).mean()
    assert additive_scores(X, y, SquaredError()).std() < 0.3 * level_means.std()


def test_a_special_code_and_a_missing_value_stay_off_the_curve():
    x = np.r_[np.linspace(0, 1, 2000), [96] * 500, [np.nan] * 500]
    y = np.r_[x[:2000], [-1] * 500, [2] * 500]
    (scores,) = additive_scores(pd.DataFrame({"x": x}), y, SquaredError(), special={"x": [96]})
    np.testing.assert_allclose(scores, y, atol=0.1)


def test_the_labels_of_held_out_rows_change_no_score():
    rng = np.random.default_rng(0)
    X, y, is_training = features(500, rng), rng.normal(size=500), np.arange(500) < 400
    first, second = (
        additive_scores(X, labels, SquaredError(), is_training=is_training)
        for labels in (y, np.where(is_training, y, 9))
    )
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_monotonic_curve_does_not_turn(direction):
    X = pd.DataFrame({"x": np.linspace(-2, 2, 1000)})
    (scores,) = additive_scores(X, X.x.to_numpy() ** 2, SquaredError(), {"x": direction})
    assert (direction * np.diff(scores) > -1e-9).all()
    assert np.ptp(scores) > 1


@pytest.mark.parametrize(
    ("score", "share", "max_error"),
    [(lambda X: 0.5 * (X.a + X.b), 1, 0.03), (lambda X: 2 * np.sign(X.a * X.b), 0, 0.07)],
    ids=["additive", "interaction"],
)
def test_the_teacher_follows_the_part_that_suits_the_table(score, share, max_error):
    rng = np.random.default_rng(0)
    X = features(2000, rng)
    truth = expit(score(X).to_numpy())
    sample, columns = read(X, (rng.random(2000) < truth).astype(int), Logistic())
    constraints = Constraints(64, 16, 4)
    teacher = fit_teacher(sample, columns, rng.random(2000), constraints, 0, lambda: None)
    assert teacher.additive_share == pytest.approx(share, abs=0.25)
    assert np.abs(teacher.targets[0] - truth).mean() < max_error


def test_weak_effects_in_columns_of_many_levels_are_all_kept():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(100, size=(6, 8000)), rng.normal(0, 0.5, (6, 100))
    truth = np.take_along_axis(effects, codes, axis=1).sum(axis=0) - 2
    X, y = pd.DataFrame(codes.T).astype("category"), rng.random(8000) < expit(truth)
    model = RampRulesClassifier(random_state=0).fit(X[:3000], y[:3000])
    assert len({c.column.name for rule in model.rules_ for c in rule.conditions}) == 6
    # The penalty of this linear model is the effects' true prior, so little can do better.
    linear = make_pipeline(OneHotEncoder(), LogisticRegression(C=0.5**2)).fit(X[:3000], y[:3000])
    ours, best = (roc_auc_score(y[3000:], m.decision_function(X[3000:])) for m in (model, linear))
    assert ours > best - 0.02


@pytest.mark.parametrize("n_rows", [200, 5000])
@pytest.mark.parametrize(
    "label",
    [lambda X: X.age >= 50, lambda X: (X.age >= 50) & (X.zone == "q"), lambda X: X.a > 0],
    ids=["whole number", "two conditions", "fraction"],
)
def test_labels_that_one_rule_decides_get_one_rule(label, n_rows):
    rng = np.random.default_rng(0)
    X = features(n_rows, rng).assign(age=rng.integers(20, 80, n_rows))
    model = RampRulesClassifier(random_state=0).fit(X, label(X))
    assert len(model.rules_) == 1
    assert model.score(X, label(X)) > 0.99


def test_a_sharp_step_in_a_noisy_amount_prints_as_a_narrow_ramp():
    rng = np.random.default_rng(0)
    X = features(2000, rng)
    rules = RampRulesRegressor(random_state=0).fit(X, rng.normal(2 * (X.a > 0.3))).rules_
    (ramp,) = rules.rules[0].conditions
    assert 0.25 <= ramp.low <= ramp.high <= 0.35


def test_one_real_set_of_levels_is_not_joined_by_rules_on_noise():
    rng = np.random.default_rng(0)
    codes = rng.integers(50, size=4000)
    X = features(4000, rng).assign(shop=pd.Categorical(codes))
    y = rng.random(4000) < np.where(codes % 3, 0.2, 0.8)
    rules = RampRulesClassifier(random_state=0).fit(X, y).rules_
    assert len(rules) <= 2
    assert {c.column.name for rule in rules for c in rule.conditions} == {"shop"}
