"""What every one of our classifiers promises, on the kinds of input that trip up similar tools."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from nsdt import (
    GNSDTClassifier,
    GNSDTRegressor,
    NSDTClassifier,
    RampRulesClassifier,
    RampRulesRegressor,
    RuleSet,
)
from nsdt.errors import InputError
from nsdt.models.baselines.adapter import Adapter
from nsdt.models.baselines.autoint import AutoIntClassifier
from nsdt.models.baselines.ft_transformer import FTTransformerClassifier
from nsdt.models.baselines.knn import NearestNeighbors
from nsdt.models.baselines.snn import SNNClassifier
from nsdt.models.baselines.tabm import TabMClassifier

QUICK = {"max_epochs": 4, "batch_size": 64, "learning_rate": 0.02}
RULE_MODELS = {
    "nsdt": partial(NSDTClassifier, max_leaves=6, max_epochs=4, learning_rate=0.04),
    "gnsdt": partial(GNSDTClassifier, max_leaves=6, max_epochs=4, learning_rate=0.04),
    "ramp_rules": partial(RampRulesClassifier, max_rules=6),
}
MODELS = {
    **RULE_MODELS,
    "tree": partial(Adapter, DecisionTreeClassifier(max_leaf_nodes=6), encoding="ordered"),
    "knn": partial(
        Adapter, NearestNeighbors(n_neighbors=25), encoding="ordered", balancing="oversampling"
    ),
    "snn": partial(SNNClassifier, d_layers=(16,), **QUICK),
    "autoint": partial(AutoIntClassifier, n_layers=1, d_token=8, **QUICK),
    "ft_transformer": partial(FTTransformerClassifier, n_blocks=1, d_token=8, n_heads=2, **QUICK),
    "tabm": partial(TabMClassifier, n_members=2, n_blocks=1, d_block=16, **QUICK),
}


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param](random_state=0)


@pytest.fixture(params=RULE_MODELS)
def rule_model(request):
    return RULE_MODELS[request.param](random_state=0)


RNG = np.random.default_rng(0)
X = pd.DataFrame({"size": RNG.uniform(0, 10, 300).round(2), "kind": RNG.choice(list("abc"), 300)})
Y = ((X["size"] > 6) | (X.kind == "a")).to_numpy()


def same(first, second):
    np.testing.assert_allclose(first, second, atol=1e-6, rtol=0)


def expected_failures(estimator):
    reason = "weights are relative, while a repeated row adds evidence and moves the bins"
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks(
    [
        NSDTClassifier(max_leaves=6, max_epochs=2, learning_rate=0.04, random_state=0),
        GNSDTClassifier(max_leaves=6, max_epochs=2, learning_rate=0.04, random_state=0),
        GNSDTRegressor(max_leaves=6, max_epochs=2, learning_rate=0.04, random_state=0),
        RampRulesClassifier(max_rules=6, random_state=0),
        RampRulesRegressor(max_rules=6, random_state=0),
    ],
    expected_failed_checks=expected_failures,
    xfail_strict=True,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("labels", [("no", "yes"), (2, 7), (False, True)], ids=str)
def test_predict_returns_the_labels_and_is_the_argmax(model, labels):
    y = np.array(labels)[Y.astype(int)]
    predicted = model.fit(X, y).predict(X)
    assert predicted.dtype == y.dtype
    assert np.mean(predicted == y) > 0.8
    np.testing.assert_array_equal(predicted, model.classes_[model.predict_proba(X).argmax(1)])


def test_columns_are_matched_by_name_and_a_missing_one_is_named(model):
    model.fit(X, Y)
    same(model.predict_proba(X[["kind", "size"]].assign(extra=1)), model.predict_proba(X))
    with pytest.raises(InputError, match=r"lacks 'size'.*has 'Size'"):
        model.predict(X.rename(columns={"size": "Size"}))
    with pytest.raises(InputError, match="more than one column is named 'a'"):
        model.fit(X.set_axis(["a", "a"], axis=1), Y)


@pytest.mark.parametrize("move", [lambda x: x * 1e-6, lambda x: x * 1e6, lambda x: 1 + x * 1e-5])
def test_the_scale_of_a_feature_does_not_matter(model, move):
    moved, val = X.assign(size=move(X["size"])), slice(100)
    expected = clone(model).fit(X, Y, X_val=X[val], y_val=Y[val]).predict_proba(X)
    model.fit(moved, Y, X_val=moved[val], y_val=Y[val])
    assert np.abs(model.predict_proba(moved) - expected).mean() < 0.01


def test_a_printed_threshold_selects_the_models_rows(rule_model):
    x = 1 + np.arange(300) * 1e-7
    rules = rule_model.fit(pd.DataFrame({"x": x}), x > x[200]).rules_
    cuts = [c for rule in rules for c in rule.conditions if len(c.reading.split()) == 3]
    assert cuts
    for condition in cuts:
        _, operator, number = condition.reading.split()
        middle = np.mean([float(end) for end in number.split("…")])
        printed = x <= middle if operator in ("≤", "below") else x > middle
        clear = x != middle
        np.testing.assert_array_equal(printed[clear], condition.truth(x)[clear] > 0.5)


def test_missing_values_in_training_or_only_at_prediction(model):
    holed = X.mask(np.random.default_rng(1).random(X.shape) < 0.1)
    for train in (X, holed):
        assert np.mean(model.fit(train, Y).predict(holed) == Y) > 0.75


def test_pd_na_is_as_nan(model):
    plain = pd.DataFrame({"c": X.kind, "s": X.kind, "i": X["size"].round(), "f": X["size"], "b": Y})
    plain = plain.astype({"b": object}).mask(np.random.default_rng(1).random(plain.shape) < 0.1)
    types = {"c": "category", "s": "string", "i": "Int64", "f": "Float64", "b": "boolean"}
    nullable = plain.astype(types)
    same(model.fit(nullable, Y).predict_proba(nullable), model.fit(plain, Y).predict_proba(plain))


@pytest.mark.parametrize("name", ["size", "kind"])
def test_one_column_of_either_type(model, name):
    y = X["size"] > 6 if name == "size" else X.kind == "a"
    assert model.fit(X[[name]], y).score(X[[name]], y) > 0.85


def test_unseen_levels_share_one_meaning_and_whole_floats_are_their_integers(model):
    coded = X.assign(kind=pd.Categorical((X.kind == "a").astype(int)))
    model.fit(coded, Y)
    same(model.predict_proba(coded.astype({"kind": float})), model.predict_proba(coded))
    same(model.predict_proba(X.assign(kind="new")), model.predict_proba(X.assign(kind="newer")))


def test_constant_and_empty_columns_are_ignored(model):
    model.fit(X.assign(constant=1.0, empty=np.nan), Y)
    later = X.assign(constant=5.0, empty="text")
    same(model.predict_proba(later), model.predict_proba(X.assign(constant=1.0, empty=np.nan)))


def test_with_only_constant_columns_the_answer_is_the_prior(rule_model):
    constant = pd.DataFrame({"a": [1.0] * 300, "b": "x"})
    logits = rule_model.fit(constant, Y).decision_function(constant)
    prior = np.log(Y.mean() / (1 - Y.mean()))
    is_rounded = isinstance(rule_model, RampRulesClassifier)  # to the two decimals that it prints
    same(logits, prior.round(2) if is_rounded else prior)
    assert len(rule_model.rules_) == 0


def test_integer_names_bare_arrays_and_awkward_text(model):
    expected = clone(model).fit(X, Y).predict_proba(X)
    awkward = X.set_axis(['=a"b, <b>', "размер'"], axis=1)
    for table in (X.set_axis([3, 5], axis=1), X.to_numpy(), awkward):
        same(model.fit(table, Y).predict_proba(table), expected)


def test_three_classes(model):
    y = np.array(["small", "medium", "large"])[np.digitize(X["size"], [3, 6])]
    assert model.fit(X, y).score(X, y) > 0.8
    same(model.predict_proba(X).sum(axis=1), 1)
    assert model.predict_proba(X[:0]).shape == (0, 3)


def test_targets_that_are_not_classes(model):
    for message, y in {"continuous": X["size"], "only one class": Y * 0}.items():
        with pytest.raises(InputError, match=message):
            model.fit(X, y)
    assert model.fit(X, np.arange(300) == 0).predict_proba(X).shape == (300, 2)


def test_contributions_sum_to_the_logit_and_the_file_is_the_model(rule_model, tmp_path):
    rules = rule_model.fit(X, Y).rules_
    no, yes = rule_model.predict_proba(X).T
    same(rules.contributions(X).sum(axis=1) + rules.intercept, np.log(yes / no))
    rules.save(tmp_path / "model.json")
    assert RuleSet.load(tmp_path / "model.json") == rules


def test_without_class_weights_probabilities_keep_the_base_rate(model):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.random(6000)})
    y = rng.random(6000) < table.x * 0.2
    model.set_params(**({"batch_size": 512} if "batch_size" in model.get_params() else {}))
    assert model.fit(table, y).predict_proba(table)[:, 1].mean() == pytest.approx(0.1, abs=0.02)
    balanced = model.set_params(class_weight="balanced").fit(table, y)
    assert balanced.predict_proba(table)[:, 1].mean() > 0.35


def test_rows_of_weight_zero_have_no_effect(model):
    expected = clone(model).fit(X, Y).predict_proba(X)
    model.fit(pd.concat([X, X]), np.r_[Y, ~Y], sample_weight=np.repeat([1, 0], 300))
    same(model.predict_proba(X), expected)


def test_sample_weights_decide_between_conflicting_rows(rule_model):
    rule_model.fit(pd.concat([X, X]), np.r_[Y, ~Y], sample_weight=np.repeat([1, 20], 300))
    assert rule_model.score(X, ~Y) > 0.8


def test_a_seed_repeats_and_a_pickle_predicts_alike(model):
    expected = model.fit(X, Y).predict_proba(X)
    np.testing.assert_array_equal(clone(model).fit(X, Y).predict_proba(X), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), expected)


@pytest.mark.parametrize("name", ["gnsdt", "ramp_rules"])
def test_feature_selectors_keep_the_columns_that_matter(name):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)), columns=list("abcd"))
    model = RULE_MODELS[name](random_state=0)
    for selector in (SelectFromModel(model), RFE(model, n_features_to_select=2, step=2)):
        selector.fit(table, table.b + table.d > 0)
        assert selector.get_feature_names_out().tolist() == ["b", "d"]


def test_a_grid_search_in_two_processes():
    models = [Model(random_state=0) for Model in MODELS.values()]
    search = GridSearchCV(Pipeline([("model", models[0])]), {"model": models}, cv=2, n_jobs=2)
    assert search.fit(X, Y).cv_results_["mean_test_score"].min() > 0.7
