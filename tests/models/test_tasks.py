"""Many classes, amounts and counts, in the paper's models and the baselines."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import config_context
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeRegressor

from nsdt import GNSDTClassifier, GNSDTRegressor, NSDTClassifier, RuleSet
from nsdt.errors import InputError
from nsdt.models.baselines.adapter import AdapterRegressor
from nsdt.models.baselines.autoint import AutoIntRegressor
from nsdt.models.baselines.ft_transformer import FTTransformerRegressor
from nsdt.models.baselines.neural import NetworkRegressor
from nsdt.models.baselines.snn import SNNRegressor
from nsdt.models.nsdt import NSDTRegressor, start
from nsdt.models.nsdt.estimators import shift_and_scale
from nsdt.models.training.batches import ShuffledBatches
from nsdt.models.training.module import MEAN_LOSSES
from nsdt.table.objectives import LOSSES, Logistic, Softmax

QUICK = {"max_epochs": 3, "learning_rate": 0.02, "random_state": 0}
REGRESSORS = {
    "gnsdt": partial(GNSDTRegressor, max_leaves=6, max_epochs=4, random_state=0),
    "nsdt": partial(NSDTRegressor, max_leaves=6, max_epochs=4, random_state=0),
    "tree": partial(AdapterRegressor, DecisionTreeRegressor(max_depth=2), random_state=0),
    "snn": partial(SNNRegressor, d_layers=(16,), **QUICK),
    "autoint": partial(AutoIntRegressor, n_layers=1, d_token=8, **QUICK),
    "ft_transformer": partial(FTTransformerRegressor, n_blocks=1, d_token=8, n_heads=2, **QUICK),
}
OBJECTIVES = [Logistic(), Softmax(4), *LOSSES.values()]

RNG = np.random.default_rng(0)
X = pd.DataFrame({"size": RNG.uniform(0, 10, 900).round(2), "kind": RNG.choice(list("abc"), 900)})
RATE = np.where(X.kind == "a", 12.0, 4.0)
YEARS = pd.Series(np.where(X["size"] > 5, 3.0, 0.5), name="years")
CLAIMS = RNG.poisson(RATE * YEARS)


def random_targets(objective, scores):
    rng, means = np.random.default_rng(1), objective.predictions(scores)
    if means.ndim == 2:
        return (rng.random(len(means))[:, None] > means.cumsum(axis=1)).sum(axis=1)
    draws = {"poisson": rng.poisson, "gamma": rng.exponential, "squared_error": rng.normal}
    return draws[objective.name](means)


@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda objective: objective.name)
def test_the_loss_in_torch_has_the_objectives_gradient(objective):
    rng = np.random.default_rng(0)
    scores, weight = rng.normal(size=(objective.n_outputs, 50)), rng.random(50)
    y = random_targets(objective, scores)
    output = torch.tensor(scores.T, requires_grad=True)
    arguments = output.squeeze(1), torch.tensor(y).double(), torch.tensor(weight)
    MEAN_LOSSES[objective.name](*arguments).backward()
    gradient, _ = objective.gradient_and_hessian(scores, objective.targets(y), weight)
    np.testing.assert_allclose(output.grad.T * 50, gradient, atol=1e-12)


@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda objective: objective.name)
def test_calibration_undoes_shrinkage(objective):
    scores = np.random.default_rng(0).normal(size=(objective.n_outputs, 30_000))
    targets = objective.targets(random_targets(objective, scores))
    found = shift_and_scale(objective, scores / 1.5, targets, np.ones(30_000))
    assert found == pytest.approx((0, 1.5), abs=0.05)


@pytest.mark.parametrize("Model", [NSDTClassifier, GNSDTClassifier])
def test_classes_share_rules_that_group_their_levels(Model, tmp_path):
    towns = pd.DataFrame({"town": list("abcdefgh") * 60})
    y = np.tile(list("NSWNSWNS"), 60)
    model = Model(max_leaves=3, max_epochs=4, random_state=0).fit(towns, y)
    assert model.score(towns, y) == 1
    assert [len(rule.weight) for rule in model.rules_] == [3, 3, 3]
    model.rules_.save(tmp_path / "model.json")
    assert RuleSet.load(tmp_path / "model.json") == model.rules_


def test_a_class_that_the_trees_subsample_lacks_keeps_its_column(monkeypatch):
    monkeypatch.setattr(start, "MAX_TREE_ROWS", 60)
    y = np.where(X.kind == "a", "low", "mid")
    y[0] = "big"
    model = GNSDTClassifier(max_leaves=2, max_epochs=1, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.99


def test_only_the_largest_of_many_classes_is_undersampled():
    y = torch.tensor([0, 1, 2]).repeat_interleave(torch.tensor([1000, 30_000, 2000]))
    batches = ShuffledBatches([], y, torch.ones(len(y)), None, seed=0, majority_ratio=2)
    drawn, weight = map(torch.cat, zip(*batches, strict=True))
    assert drawn.long().bincount().tolist() == [1000, 6000, 2000]
    shares = drawn.long().bincount(weight) / weight.sum()
    np.testing.assert_allclose(shares, y.bincount() / len(y), rtol=1e-3)


@pytest.mark.parametrize("name", REGRESSORS)
def test_counts_are_predicted_per_unit_of_exposure(name):
    model = REGRESSORS[name](loss="poisson").fit(X, CLAIMS, exposure=YEARS)
    assert np.abs(model.predict(X) / RATE - 1).mean() < 0.1
    assert model.predict(X[:0]).shape == (0,)


@pytest.mark.parametrize("name", ["gnsdt", "snn"])
@pytest.mark.parametrize("loss", ["squared_error", "gamma"])
def test_the_unit_of_an_amount_does_not_matter(name, loss):
    y = np.random.default_rng(1).gamma(20, RATE / 20)
    euros = REGRESSORS[name](loss=loss).fit(X, y).predict(X)
    assert np.abs(euros / RATE - 1).mean() < 0.1
    for unit in (1e-9, 1e12):
        moved = REGRESSORS[name](loss=loss).fit(X, y * unit).predict(X)
        np.testing.assert_allclose(moved / unit, euros, rtol=1e-3)


@pytest.mark.parametrize(
    ("loss", "mean"),
    [("gamma", 1e3), ("poisson", 1e5)],
)
def test_a_log_link_fits_an_amount_that_varies_little_around_its_mean(loss, mean):
    y = mean + 4 * (X["size"] > 5) + np.random.default_rng(1).normal(0, 0.5, 900)
    model = REGRESSORS["gnsdt"](loss=loss).fit(X, y)
    assert model.score(X, y) > 0.85  # the truth has 0.94
    assert model.history_[-1]["val_r2"] > 0.8
    linear = NetworkRegressor(torch.nn.Linear, loss=loss, learning_rate=0.05, random_state=0)
    assert linear.fit(X[["size"]] > 5, y).score(X[["size"]] > 5, y) > 0.9


def test_score_and_cross_validation_compare_counts_with_counts():
    model, table = REGRESSORS["tree"](loss="poisson"), X.assign(years=YEARS)
    best = r2_score(CLAIMS, RATE * YEARS)
    model.fit(X, CLAIMS, exposure=YEARS)
    assert model.score(table, CLAIMS) == pytest.approx(best, abs=0.01)
    with pytest.raises(InputError, match="fitted with exposure; give it here too"):
        model.score(X, CLAIMS)

    by_name = cross_val_score(model, table, CLAIMS, params={"exposure": "years"})
    with config_context(enable_metadata_routing=True):
        routed = cross_val_score(model, X, CLAIMS, params={"exposure": YEARS})
    np.testing.assert_allclose(routed, by_name)
    assert by_name.mean() == pytest.approx(best, abs=0.01)


@pytest.mark.parametrize("loss", LOSSES)
def test_without_a_split_the_prediction_is_the_overall_rate(loss):
    constant = X.assign(size=1.0, kind="a")
    model = REGRESSORS["gnsdt"](loss=loss).fit(constant, CLAIMS + 1, exposure=YEARS)
    near = partial(pytest.approx, rel=1e-6)
    assert model.predict(constant) == near((CLAIMS + 1).sum() / YEARS.sum())
    assert model.fit(X, np.full(900, 7.5)).predict(X) == near(7.5)


@pytest.mark.parametrize("name", ["gnsdt", "tree"])
@pytest.mark.parametrize(
    ("loss", "y", "exposure", "message"),
    [
        ("poisson", np.r_[-1, CLAIMS[1:]], None, "y is negative in 1 of 900 rows"),
        ("poisson", CLAIMS, np.r_[0, YEARS[1:]], "exposure is 0.* in 1 of 900 rows"),
        ("poisson", CLAIMS * 0, None, "y is 0 in every row"),
        ("gamma", np.r_[0, RATE[1:]], None, "0 or negative in 1 of 900 rows.*poisson"),
        ("squared_error", X.kind, None, "y must hold numbers"),
        ("tweedie", CLAIMS, None, "loss must be 'squared_error' or 'poisson' or 'gamma'"),
    ],
    ids=["negative", "no exposure", "no count", "no amount", "text", "unknown loss"],
)
def test_a_target_that_the_loss_cannot_fit_is_explained(name, loss, y, exposure, message):
    with pytest.raises(InputError, match=message):
        REGRESSORS[name](loss=loss).fit(X, y, exposure=exposure)


def test_5000_classes_are_refused():
    with pytest.raises(InputError, match=r"5,000 classes is past the limit of 100.*regressor"):
        GNSDTClassifier().fit(np.arange(5000.0)[:, None], np.arange(5000))


def test_what_estimators_share_does_not_import_torch():
    modules = "nsdt.models.rule_model, nsdt.models.baselines.adapter, nsdt.models.baselines.knn"
    code = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
