"""Many classes, amounts and counts, each on a table whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from nsdt import (
    GNSDTClassifier,
    GNSDTRegressor,
    NSDTClassifier,
    RampRulesClassifier,
    RampRulesRegressor,
    RuleSet,
)
from nsdt.errors import InputError

N_ROWS = 3000
rng = np.random.default_rng(0)
X = pd.DataFrame({"age": rng.uniform(20, 80, N_ROWS), "zone": rng.choice(list("nesw"), N_ROWS)})
IS_OLD, IS_NORTH = X["age"].to_numpy() > 50, (X["zone"] == "n").to_numpy()
MEAN = 2.0 * 3.0**IS_OLD * 0.5**IS_NORTH
EXPOSURE = rng.uniform(0.2, 2, N_ROWS)
AMOUNTS = {
    "squared_error": MEAN + rng.normal(size=N_ROWS),
    "poisson": rng.poisson(MEAN * EXPOSURE),
    "gamma": rng.gamma(4, MEAN / 4),
}
CHANCES = softmax(3.0 * np.c_[IS_OLD, IS_NORTH, ~IS_OLD & ~IS_NORTH], axis=1)
LABELS = np.array(["a", "b", "c"])[(CHANCES.cumsum(1) < rng.random((N_ROWS, 1))).sum(1)]


@pytest.mark.parametrize("estimator", [RampRulesRegressor, GNSDTRegressor])
@pytest.mark.parametrize("loss", AMOUNTS)
def test_a_regressor_finds_the_true_mean_and_keeps_it_in_its_file(estimator, loss, tmp_path):
    exposure = EXPOSURE if loss == "poisson" else None
    model = estimator(loss=loss, random_state=0).fit(X, AMOUNTS[loss], exposure=exposure)
    assert np.abs(model.predict(X) / MEAN - 1).mean() < 0.1
    model.rules_.save(tmp_path / "model.json")
    np.testing.assert_allclose(RuleSet.load(tmp_path / "model.json").predict(X), model.predict(X))


@pytest.mark.parametrize("estimator", [RampRulesClassifier, GNSDTClassifier, NSDTClassifier])
def test_three_classes_get_their_true_probabilities(estimator):
    model = estimator(random_state=0).fit(X, LABELS)
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert np.abs(model.predict_proba(X) - CHANCES).mean() < 0.04


def test_the_unit_of_an_amount_does_not_change_the_predictions():
    in_euros, in_cents = (
        RampRulesRegressor(random_state=0).fit(X, unit * AMOUNTS["squared_error"]).predict(X) / unit
        for unit in (1, 100)
    )
    np.testing.assert_allclose(in_euros, in_cents, atol=0.02)


@pytest.mark.parametrize(
    ("loss", "y", "exposure", "message"),
    [
        ("poisson", -AMOUNTS["poisson"], None, "negative"),
        ("poisson", AMOUNTS["poisson"], EXPOSURE * IS_OLD, "exposure"),
        ("gamma", AMOUNTS["gamma"] * IS_OLD, None, "above 0"),
    ],
)
def test_an_impossible_target_is_named(loss, y, exposure, message):
    with pytest.raises(InputError, match=message):
        RampRulesRegressor(loss=loss).fit(X, y, exposure=exposure)


def test_thousands_of_classes_are_refused():
    with pytest.raises(InputError, match="1,500"):
        RampRulesClassifier().fit(X, np.arange(N_ROWS) // 2)


def test_a_monotonic_constraint_is_refused_for_three_classes():
    with pytest.raises(InputError, match="classes"):
        RampRulesClassifier(monotonic_cst={"age": 1}).fit(X, LABELS)


def test_a_fit_that_memory_cannot_hold_is_refused_with_the_way_out(monkeypatch):
    monkeypatch.setattr("nsdt.models.ramp_rules.peak_bytes", lambda *_: 10**18)
    with pytest.raises(InputError, match="lower max_rules"):
        RampRulesClassifier().fit(X, LABELS)


def test_a_containers_memory_limit_refuses_a_fit(monkeypatch, tmp_path):
    limit = tmp_path / "memory.max"
    monkeypatch.setattr("nsdt.limits.CONTAINER_MEMORY_FILES", (tmp_path / "absent", limit))
    limit.write_text("100000000\n")
    with pytest.raises(InputError, match="GB of memory"):
        RampRulesClassifier(max_rules=2000).fit(X, LABELS)
    limit.write_text("max\n")
    RampRulesClassifier(max_rules=2, teacher=None).fit(X, LABELS)
