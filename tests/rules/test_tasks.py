"""A RuleSet of each objective."""

import json
from dataclasses import replace

import numpy as np
import pytest

from nsdt import RuleSet
from nsdt.errors import InputError
from nsdt.table.objectives import Poisson, Softmax, SquaredError
from tests.rules.hand_built import (
    OBJECTIVES,
    customers,
    random_rules,
    with_objective,
    with_special_codes,
)

X = customers(2000)
every_objective = pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda o: o.name)


def model_and_target(objective, kinds=(0, 1)):
    return with_objective(random_rules(X, 6, kinds=kinds), objective, X)


@every_objective
@pytest.mark.parametrize("n_rows", [3, 300])
def test_scores_are_the_weighted_products_of_truths(objective, n_rows):
    (rules, _), rows = model_and_target(objective), X[:n_rows]
    expected = np.tile(rules.intercept, (n_rows, 1))
    for rule in rules:
        truths = [c.truth(c.column.read(rows[c.column.name])) for c in rule.conditions]
        expected = expected + np.outer(np.prod(truths, axis=0), rule.weight)
    assert rules.decision_function(rows) == pytest.approx(expected.squeeze())


def test_each_class_has_its_contributions_and_probability():
    rules, _ = model_and_target(Softmax(3))
    odds = np.exp(rules.contributions(X).T.groupby("label").sum().T + list(rules.intercept))
    assert rules.predict_proba(X) == pytest.approx(odds.div(odds.sum(axis=1), axis=0).to_numpy())
    assert rules.predict(X).tolist() == odds.idxmax(axis=1).tolist()


def test_a_count_is_the_product_of_the_printed_multipliers():
    rules, _ = model_and_target(Poisson())
    assert rules.predict(X) == pytest.approx(np.exp(rules.decision_function(X)))
    doubling = replace(rules, rules=(replace(rules.rules[0], weight=0.69),))
    assert "+0.69 (×1.99)" in doubling.describe()
    with pytest.raises(InputError, match="use predict"):
        rules.predict_proba(X)


@every_objective
def test_a_saved_model_loads_equal(objective, tmp_path):
    rules, _ = model_and_target(objective)
    rules.save(tmp_path / "model.json")
    assert RuleSet.load(tmp_path / "model.json") == rules


@pytest.mark.parametrize(
    "damage", [{"intercept": 0.5}, {"objective": "logistic"}, {"labels": ["a", "b", "c", "d"]}]
)
def test_a_file_whose_outputs_disagree_is_refused(damage, tmp_path):
    path = tmp_path / "model.json"
    model_and_target(Softmax(3))[0].save(path)
    path.write_text(json.dumps(json.loads(path.read_bytes()) | damage))
    with pytest.raises(InputError, match="not a valid model"):
        RuleSet.load(path)


@every_objective
def test_refit_recovers_the_model_that_drew_the_target(objective):
    true, y = model_and_target(objective, kinds=(1,))
    wrong = tuple(replace(rule, weight=true.intercept) for rule in true)
    refitted = replace(true, rules=wrong).refit(X, y)
    expected, found = (objective.predictions(m.decision_function(X).T) for m in (true, refitted))
    assert np.abs(found - expected).mean() < 0.1 * np.abs(expected).mean() + 0.02


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_refit_does_not_depend_on_the_unit_of_the_target(unit):
    rules, y = model_and_target(SquaredError())
    in_unit = rules.refit(X, (y + 1000) * unit).predict(X) / unit - 1000
    assert in_unit == pytest.approx(rules.refit(X, y).predict(X), abs=0.03)


def test_refit_with_exposure_predicts_per_unit_of_it():
    rules, counts = model_and_target(Poisson())
    rules, years = replace(rules, exposure="years"), np.full(len(X), 0.25)
    assert rules.refit(X, counts, exposure=years).predict(X).mean() == pytest.approx(
        4 * counts.mean(), rel=0.02
    )
    with pytest.raises(InputError, match="fitted with exposure"):
        rules.refit(X, counts)
    with pytest.raises(InputError, match="exposure above 0"):
        rules.refit(X, counts, exposure=years * 0)


def test_special_values_are_off_the_ramps_and_have_their_own_rules(tmp_path):
    rules, rows = with_special_codes()
    rules.save(tmp_path / "model.json")
    scores = RuleSet.load(tmp_path / "model.json").decision_function(rows)
    assert scores.tolist() == [0.125, 0.625, 1.125, 2.125, -0.875, 0.125, 0.5, 2.125]
    assert rules.columns[0].high == 4
    assert "code 96 -1.000" in " ".join(rules.describe().split())
    assert "are 0 for these special values: late = 96, 98" in rules.to_text()
