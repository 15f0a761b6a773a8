"""The query of each objective."""

from dataclasses import replace

import numpy as np
import pytest

from nsdt.rules.rule import per_output
from nsdt.table.objectives import Gamma, Softmax
from tests.export.sql.databases import DIALECT_OF, ENGINES, assert_agrees, sql_for
from tests.rules.hand_built import (
    OBJECTIVES,
    customers,
    random_rules,
    with_objective,
    with_special_codes,
)

# The link comes after the cells are read, and Spark takes long to plan the reading of a date.
X = customers()[["age", "plan"]]

pytestmark = pytest.mark.parametrize("run", ENGINES)


@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda o: o.name)
def test_the_query_predicts_as_the_model_with_rules_and_without(run, objective):
    rules, _ = with_objective(random_rules(X), objective, X)
    assert_agrees(run, rules, X)
    assert_agrees(run, replace(rules, rules=()), X)


@pytest.mark.parametrize("objective", [Softmax(3), Gamma()], ids=lambda o: o.name)
def test_huge_scores_do_not_overflow(run, objective):
    rules, _ = with_objective(random_rules(X), objective, X)
    huge = tuple(replace(rule, weight=per_output(rule.weights * 5000)) for rule in rules)
    assert_agrees(run, replace(rules, rules=huge), X)


def test_of_equal_classes_the_first_is_predicted(run):
    rules, _ = with_objective(random_rules(X), Softmax(3), X)
    tied = replace(rules, rules=(), intercept=(0.0, 1.0, 1.0))
    assert set(run(sql_for(run, tied), X)["prediction"]) == set(tied.predict(X)) == {"low"}


def test_the_most_classes_fit_in_a_query(run):
    rules, rng = random_rules(X, 4), np.random.default_rng(0)
    many = replace(
        rules,
        objective=Softmax(100),
        labels=tuple(range(100)),
        intercept=(0.0,) * 100,
        rules=tuple(replace(rule, weight=per_output(rng.normal(size=100))) for rule in rules),
    )
    assert_agrees(run, many, X[:20])
    if run in DIALECT_OF:  # these need not compare each pair of classes
        assert sql_for(run, many).count(">=") < 100


def test_special_values_are_off_the_ramps(run):
    assert_agrees(run, *with_special_codes())
