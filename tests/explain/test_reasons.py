from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from nsdt import RuleSet
from nsdt.datasets import planted
from nsdt.explain.reasons import (
    average_scores,
    feature_effects,
    top_reasons,
)
from nsdt.rules.conditions import LevelSet, Ramp
from nsdt.rules.rule import Rule
from nsdt.table.columns import NumericColumn
from nsdt.table.schema import learn_columns
from tests.explain import churn
from tests.rules.hand_built import measured

ROWS = pd.DataFrame(
    {
        "age": [30, 60, 30, np.nan],
        "debt": [0.1, np.inf, 0.5, np.nan],
        "plan": ["basic", "basic", "unseen", None],
        "height": 170,
    }
)


def test_the_example_in_the_docs():
    effects = feature_effects(churn.model(churn.YOUNG_AND_BASIC), ROWS[:3])
    assert effects.columns.tolist() == ["age", "plan"]
    np.testing.assert_allclose(effects, [[1.2, 2.4], [-1.2, 0.8], [0.2, -0.6]])


@pytest.mark.parametrize("has_shares", [False, True])
def test_effects_sum_to_the_distance_from_the_training_average(has_shares):
    twice = Rule(-1.0, (churn.YOUNG, churn.BASIC, churn.NOT_PRO, churn.IN_DEBT))
    rules = measured(churn.model(*churn.model(), twice), ROWS, np.array([1, 0, 1, 0])).rules
    model = churn.model(*rules)
    model = measured(model, ROWS, np.zeros(4)) if has_shares else model
    logits = model.decision_function(ROWS)
    assert average_scores(model) == pytest.approx([logits.mean()])
    np.testing.assert_allclose(feature_effects(model, ROWS).sum(axis=1), logits - logits.mean())


@pytest.mark.parametrize("n_features", [1, 2, 3, 6])
def test_effects_are_shapley_values(n_features):
    truths, means = np.random.default_rng(0).random((2, n_features))
    columns = [NumericColumn(f"x{i}", (), mean, mean) for i, mean in enumerate(means)]
    ramps = tuple(Ramp(column, "above", 0, 1, 0) for column in columns)
    model = RuleSet(tuple(columns), "y", (0, 1), 0, (Rule(1.0, ramps, mean_output=means.prod()),))
    orders, expected = list(permutations(range(n_features))), np.zeros(n_features)
    for order in orders:
        factors = means.copy()
        for j in order:
            before, factors[j] = factors.prod(), truths[j]
            expected[j] += (factors.prod() - before) / len(orders)
    np.testing.assert_allclose(feature_effects(model, truths[None]), [expected])


def test_a_split_between_equal_weights_is_no_reason():
    sides = [Ramp(churn.UNUSED, side, 160, 190, 0.5) for side in ("above", "below")]
    halves = [Rule(4.0, (churn.YOUNG, churn.BASIC, side)) for side in sides]
    model = churn.model(*measured(churn.model(*halves), ROWS, np.zeros(4)))
    np.testing.assert_allclose(feature_effects(model, ROWS)["height"], 0, atol=1e-12)


@pytest.mark.parametrize("has_shares", [False, True])
def test_the_top_reasons_on_planted_are_the_rule_that_fired(has_shares):
    data = planted.load()
    columns = {column.name: column for column in learn_columns(data.X, n_bins=21)}

    def condition(c):
        if c.operator == "in":
            return LevelSet(columns[c.feature], "in", c.value, 0)
        side = "above" if c.operator == "gt" else "below"
        return Ramp(columns[c.feature], side, c.value + 1e-6, c.value + 1e-6, 0)

    rules = [Rule(rule.weight, tuple(map(condition, rule.conditions))) for rule in planted.RULES]
    model = RuleSet(tuple(columns.values()), "y", (0, 1), planted.INTERCEPT, tuple(rules))
    model = replace(model, rules=measured(model, data.X, data.y).rules)
    model = measured(model, data.X, data.y) if has_shares else model
    reasons = top_reasons(model, data.X, 9)
    assert not reasons.isin(planted.IRRELEVANT).any(axis=None)
    fired = np.array([rule.holds(data.X) for rule in planted.RULES])
    for rule, holds in zip(planted.RULES, fired, strict=True):
        alone = reasons[holds & (fired.sum(axis=0) == 1)]
        pairs = set(map(frozenset, alone[["reason_1", "reason_2"]].to_numpy()))
        assert pairs == {frozenset(c.feature for c in rule.conditions)}
        assert (alone["reason_2_effect"] > 0).all()


def test_a_model_without_rules_has_no_reasons():
    assert top_reasons(replace(churn.model(), rules=()), ROWS, 3).shape == (4, 0)
