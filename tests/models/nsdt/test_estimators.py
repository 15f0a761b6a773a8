import pickle
import random
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from scipy.special import logit
from sklearn.metrics import roc_auc_score

import nsdt.configs
from nsdt import GNSDTClassifier, NSDTClassifier
from nsdt.datasets import breast_cancer, planted
from nsdt.errors import InputError
from nsdt.models.nsdt.network import FuzzyRules
from nsdt.models.regularizers import REGULARIZERS, with_changes

both_models = pytest.mark.parametrize("Model", [NSDTClassifier, GNSDTClassifier])


def reads_as(condition, wanted, X):
    """Whether a learned condition, read as true/false, takes the planted condition's rows."""
    column = condition.column
    if column.name != wanted.feature:
        return False
    holds = condition.truth(column.read(X[column.name])) > 0.5
    return np.mean(holds == wanted.holds(X)) >= (1 if wanted.operator == "in" else 0.9)


@both_models
def test_the_decoded_rules_find_the_planted_features_cut_offs_and_sets(Model):
    data = planted.load()
    rules = Model(max_leaves=12, random_state=0).fit(data.X, data.y).rules_
    positive = [rule for rule in rules if rule.weight > 0]
    for wanted in planted.RULES:
        assert any(
            all(
                any(reads_as(c, part, data.X) for c in rule.conditions)
                for part in wanted.conditions
            )
            for rule in positive
        ), wanted
    table = rules.to_frame()
    assert not set(table.feature[table.rule <= 5]) & set(planted.IRRELEVANT)
    assert rules.validity()["numeric"] > 0.9
    assert rules.validity()["categorical"] > 0.9


@pytest.mark.parametrize(
    "settings",
    [
        {"start": "random"},
        {"binning": "equal_width", "dropout": 0.2},
        {"start": "boosting", "max_leaves": 64},
        {"tnorm": "minimum"},
        {"tnorm": "lukasiewicz"},
        {"operator": "bilinear"},
    ],
    ids=str,
)
def test_each_switch_learns_the_planted_rules(settings):
    data, fresh = planted.load(n_rows=2000), planted.load(seed=1)
    model = GNSDTClassifier(**{"max_leaves": 16, **settings}, random_state=0).fit(data.X, data.y)
    best = roc_auc_score(fresh.y, planted.probability(fresh.X))
    assert roc_auc_score(fresh.y, model.decision_function(fresh.X)) > best - 0.04


@pytest.mark.parametrize(
    "change",
    [
        {"min_leaf_rows": 100},
        {"n_bins": 4},
        {"binning": "equal_width"},
        {"start": "random"},
        {"tnorm": "minimum"},
        {"set_per_branch": True},
        {"d_embedding": 4},
        {"d_hidden": 8},
        {"regularizer_weight": 0},
        {"regularize_every": 1},
        {"dropout": 0.2},
        {"weight_decay": 0},
        {"batch_size": 256},
        {"calibrate": False},
    ],
    ids=str,
)
def test_no_setting_is_ignored(mixed, change):
    model = NSDTClassifier(max_leaves=8, max_epochs=1, random_state=0)
    default = model.fit(*mixed).decision_function(mixed[0])
    changed = model.set_params(**change).fit(*mixed).decision_function(mixed[0])
    assert np.abs(changed - default).max() > 1e-3


def starting_truths(Model, **settings):
    """The truths of levels a, b and c in the two rules of a one-split tree, barely trained."""
    X = pd.DataFrame({"c": ["a", "b", "c"] * 100})
    model = Model(max_epochs=1, learning_rate=1e-9, random_state=0, **settings).fit(X, X.c == "a")
    conditions = [rule.conditions[0] for rule in model.rules_]
    return np.array([c.truth(c.column.read(X.c[:3])) for c in conditions])


def test_nsdt_shares_a_set_between_branches_and_does_not_shift_it():
    np.testing.assert_allclose(starting_truths(NSDTClassifier).sum(axis=0), 1)
    np.testing.assert_array_equal(
        starting_truths(NSDTClassifier), starting_truths(NSDTClassifier, set_shift=0)
    )


@pytest.mark.parametrize("Model", [partial(NSDTClassifier, set_per_branch=True), GNSDTClassifier])
def test_set_shift_raises_the_logit_of_each_unshared_set(Model):
    shifted, unshifted = (logit(starting_truths(Model, set_shift=s)) for s in (1.5, 0))
    np.testing.assert_allclose(shifted - unshifted, 1.5, atol=0.05)


def test_set_per_branch_leaves_numeric_thresholds_shared(mixed):
    X, y = mixed[0].select_dtypes("number"), mixed[1]
    settings = {"max_leaves": 6, "max_epochs": 1, "random_state": 0}
    shared, own = (NSDTClassifier(set_per_branch=s, **settings).fit(X, y) for s in (False, True))
    np.testing.assert_array_equal(shared.predict_proba(X), own.predict_proba(X))


def test_best_epoch_is_the_lowest_validation_loss_or_none_without_training(mixed):
    X, y = mixed
    model = NSDTClassifier(max_leaves=4, regularizer_weight=0, patience=2, random_state=0)
    model.fit(X, y, X_val=X, y_val=1 - y)  # so that the last epoch is not the best
    losses = [epoch["val_loss"] for epoch in model.history_]
    assert model.best_epoch_ == np.argmin(losses) == len(losses) - 3
    assert model.fit(np.ones((20, 1)), [0, 1] * 10).best_epoch_ is None


def test_probabilities_are_as_bold_as_the_planted_ones():
    data, fresh = planted.load(), planted.load(seed=1)
    model = GNSDTClassifier(max_leaves=16, random_state=0).fit(data.X, data.y)
    predicted = model.predict_proba(fresh.X)[:, 1]
    for group in (predicted < 0.5, predicted >= 0.5):
        assert predicted[group].mean() == pytest.approx(fresh.y[group].mean(), abs=0.03)


def test_thresholds_are_valid_on_a_small_numeric_table():
    data = breast_cancer.load(None)
    assert GNSDTClassifier(random_state=0).fit(data.X, data.y).rules_.validity()["numeric"] > 0.9


@both_models
def test_xor(Model):
    X = pd.DataFrame({"a": [0, 0, 1, 1] * 100, "b": ["x", "y", "x", "y"] * 100})
    y = [0, 1, 1, 0] * 100
    assert Model(random_state=0).fit(X, y).predict(X).tolist() == y


@both_models
def test_a_deep_tree_on_one_feature_leaves_one_bound_per_side(Model):
    X = pd.DataFrame({"x": np.arange(960.0)})
    rules = Model(max_epochs=1, random_state=0).fit(X, X.x // 80 % 2).rules_.to_frame()
    assert rules.rule.max() >= 12
    assert rules.groupby(["rule", "operator"]).size().max() == 1


def test_missing_numbers_get_a_truth_of_their_own_or_the_median_bins():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    gone = rng.random(1000) < 0.1
    query = pd.DataFrame({"x": [np.nan, np.median(x) - 1e-3, -1]})
    seen = GNSDTClassifier(random_state=0).fit(pd.DataFrame({"x": np.where(gone, np.nan, x)}), gone)
    assert seen.predict(query).tolist() == [True, False, False]

    unseen = GNSDTClassifier(n_bins=5, random_state=0).fit(pd.DataFrame({"x": x}), x > 0.5)
    missing, median, _ = unseen.predict_proba(query)
    np.testing.assert_array_equal(missing, median)
    assert all("missing" in str(condition) for condition in unseen.rules_.rules[0].conditions)


def test_an_unseen_level_counts_as_the_rare_levels_or_else_the_commonest():
    common = ["a"] * 500 + ["b"] * 300
    rare = [f"rare {i}" for i in range(100)]
    for levels, like, unlike in ((common + rare, "rare 1", "a"), (common, "a", "b")):
        X = pd.DataFrame({"c": levels})
        model = GNSDTClassifier(max_epochs=2, random_state=0).fit(X, X.c != "a")
        new, known, other = model.decision_function(pd.DataFrame({"c": ["new", like, unlike]}))
        assert new == known
        assert abs(new - other) > 1


def test_a_fit_prints_nothing_writes_nothing_and_leaves_random_state_alone(
    mixed, tmp_path, monkeypatch, capfd, recwarn
):
    def states():
        numpy_state = np.random.get_state()  # noqa: NPY002
        return (
            random.getstate(),
            numpy_state[1].tolist(),
            numpy_state[2],
            torch.get_rng_state().tolist(),
        )

    monkeypatch.chdir(tmp_path)
    before = states()
    GNSDTClassifier(max_leaves=4, max_epochs=2, dropout=0.1).fit(*mixed)
    assert states() == before
    assert (capfd.readouterr(), list(recwarn), list(tmp_path.iterdir())) == (("", ""), [], [])


def test_a_fitted_estimator_keeps_its_network(mixed, tmp_path):
    model = GNSDTClassifier(max_leaves=8, max_epochs=1, random_state=0).fit(*mixed)
    network = pickle.loads(pickle.dumps(model)).network_
    condition = next(c for rule in model.rules_ for c in rule.conditions if c.kind == "bins")
    bins, threshold = network.embeddings(condition.column.name), network.thresholds[condition.node]
    truths = network.operators[condition.operator](bins, threshold).sigmoid().detach()
    np.testing.assert_allclose(truths, condition.table, atol=1e-6)

    torch.save(network.state_dict(), tmp_path / "network.pt")
    saved = torch.load(tmp_path / "network.pt", weights_only=True)
    torch.testing.assert_close(saved, model.network_.state_dict())


def test_a_forward_pass_that_the_rules_do_not_compute_stops_the_fit(mixed, monkeypatch):
    forward = FuzzyRules.forward

    def with_minimum(network, *inputs):
        network.tnorm = "minimum"
        return forward(network, *inputs)

    monkeypatch.setattr(FuzzyRules, "forward", with_minimum)
    with pytest.raises(InputError, match="compiled rules differ from the trained network"):
        GNSDTClassifier(max_leaves=8, max_epochs=1).fit(*mixed)


class Unreduced(torch.nn.Module):
    def forward(self, a, b):
        return b - a


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_leaves": 1}, "max_leaves must be a whole number from 2 to 2000, not 1"),
        ({"binning": "uniform"}, "binning must be 'quantile' or 'equal_width', not 'uniform'"),
        ({"regularizers": {"rank": 1}}, "no regularizer is named 'rank'"),
        ({"regularizers": {"ranking": -1}}, "ranking's weight must be a number of at least 0"),
        ({"regularizers": {"math.absent": 1}}, "cannot import the regularizer 'math.absent'"),
        ({"tnorm": "max"}, "tnorm must be 'product' or 'minimum' or 'lukasiewicz'"),
        ({"operator": "linear"}, r"no operator is named 'linear'; choose from \['mlp', "),
        ({"operator": Unreduced()}, r"operator must be a subclass .*\(not an instance\)"),
        ({"operator": Unreduced}, "Unreduced.forward must return one logit per pair"),
        ({"operator": torch.nn.Bilinear}, "in1_features.*gets only d_embedding and d_hidden"),
        ({"class_weight": {"x": 1}}, r"must map \[0, 1\] to positive numbers"),
        ({"learning_rate": 1e30}, "training diverged"),
    ],
)
def test_a_bad_setting_is_named(mixed, settings, message):
    with pytest.raises(InputError, match=message):
        GNSDTClassifier(**{"max_leaves": 4, **settings}).fit(*mixed)


@pytest.mark.parametrize(("name", "Model"), [("nsdt", NSDTClassifier), ("gnsdt", GNSDTClassifier)])
def test_the_config_holds_the_constructors_defaults(name, Model):
    config = yaml.safe_load((Path(nsdt.configs.__path__[0]) / f"model/{name}.yaml").read_text())
    del config["_target_"], config["class_weight"]
    assert with_changes(config["regularizers"]) == REGULARIZERS
    assert Model().get_params().keys() - config.keys() == {
        "accelerator",
        "calibrate",
        "class_weight",
        "random_state",
        "verbose",
    }
    assert Model(**{**config, "regularizers": None}).get_params() == Model().get_params()


@pytest.mark.parametrize(
    ("limit", "way_out"), [(50_000, "fewer rows or columns"), (10**7, "max_leaves or d_hidden")]
)
def test_a_fit_that_memory_cannot_hold_is_refused_before_training(
    monkeypatch, tmp_path, limit, way_out
):
    (tmp_path / "memory.max").write_text(str(limit))
    monkeypatch.setattr("nsdt.limits.CONTAINER_MEMORY_FILES", (tmp_path / "memory.max",))
    X = np.random.default_rng(0).normal(size=(1000, 20))
    with pytest.raises(InputError, match=f"GB of memory.*{way_out}"):
        GNSDTClassifier(d_hidden=100_000).fit(X, X[:, 0] > 0)


def test_six_rows_of_counts_fit_as_the_rows_that_they_count():
    counts = pd.DataFrame({"grade": list("AABBCC"), "n": [990, 10, 970, 30, 900, 100]})
    model, y = GNSDTClassifier(random_state=0), np.array([0, 1] * 3)
    rates = model.fit(counts, y, sample_weight="n").predict_proba(counts[::2])[:, 1]
    assert rates == pytest.approx([0.01, 0.03, 0.1], abs=0.025)  # weight decay pulls them together
    model.fit(counts[["grade"]].loc[counts.index.repeat(counts.n)], y.repeat(counts.n))
    assert rates == pytest.approx(model.predict_proba(counts[::2])[:, 1])
