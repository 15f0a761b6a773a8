"""Shrinking a rule model to a budget of conditions."""

from dataclasses import replace
from itertools import combinations, count

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from nsdt.errors import InputError
from nsdt.fitting import simplify
from nsdt.fitting.pool import negated
from nsdt.rules.conditions import BinTable, Exact, LevelSet, LevelTable, MissingTest, Ramp
from nsdt.rules.model import Refitting
from nsdt.rules.rule import Rule
from nsdt.ruleset import RuleSet
from nsdt.table.columns import CategoricalColumn, NumericColumn
from tests.rules.hand_built import conditions_on, customers, measured, random_rules

A, B, C, D = (NumericColumn(name, (2.0, 4.0, 6.0, 8.0), 0, 10, usual=5) for name in "abcd")
PLAN = CategoricalColumn("plan", ("w", "x", "y", "z"), usual="w")


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(0, 10, (4000, 4)), columns=list("abcd"))
    return frame.assign(plan=rng.choice(PLAN.levels, len(frame)))


def above(column, low, high):
    return Ramp(column, "above", low, high, 0).with_usual_for_missing()


def below(column, low, high):
    return Ramp(column, "below", low, high, 0).with_usual_for_missing()


def model_of(*rules, intercept=0.0):
    """Each rule is its weight, then its conditions."""
    rules = tuple(Rule(weight, tuple(conditions)) for weight, *conditions in rules)
    return RuleSet((A, B, C, D, PLAN), "y", (0, 1), intercept, rules)


def labels_from(model, frame):
    return np.random.default_rng(1).random(len(frame)) < expit(model.decision_function(frame))


def simplified(model, frame, budget, *, y=None, weight=None, monotonic=None):
    model = replace(model, refitting=Refitting(monotonic=monotonic or {}))
    y = labels_from(model, frame) if y is None else y
    return model.simplify(
        frame, np.array(model.labels)[y.astype(int)], budget, sample_weight=weight
    )


def weights_by_text(model):
    return {" and ".join(sorted(c.reading for c in r.conditions)): r.weight for r in model}


def n_conditions(model):
    return sum(len(rule.conditions) for rule in model)


def test_a_small_enough_model_loses_only_duplicates_and_constants(frame):
    always, never = LevelSet(PLAN, "not in", (), 1), LevelSet(PLAN, "in", (), 0)
    half = BinTable(D, "le", (0.5,) * 5, 0.5, node=0)
    model = model_of(
        (0.1, above(A, 2, 4), below(B, 4, 6)),
        (0.2, below(B, 4, 6), above(A, 2, 4), always),
        (1.0, LevelSet(PLAN, "not in", ("w",), 0), LevelSet(PLAN, "in", ("w", "x"), 1)),
        (3.0, above(C, 1, 9), half),
        (0.7, above(C, 1, 9), above(C, 1, 9)),
        (5.0, above(D, 1, 2), never),
        (4.0, MissingTest(D, 1), MissingTest(D, 1)),
        (-4.0, MissingTest(D, 1)),
        (0.25, always),
    )
    small = simplified(model, frame, n_conditions(model), y=np.arange(len(frame)) % 2)
    assert weights_by_text(small) == {
        "a above 2…4 and b below 4…6": 0.3,
        "plan in {x}": 1.0,
        "c above 1…9": 1.5,
        "c above 1…9 and c above 1…9": 0.7,
    }
    assert small.intercept == 0.25


@pytest.mark.parametrize("kinds", [(0,), (1,), (0, 1)])
def test_a_budget_that_is_met_changes_no_score(kinds):
    frame = customers()
    model = random_rules(frame, n_rules=6, n_conditions=12, kinds=kinds)
    small = simplified(model, frame, 72)
    assert n_conditions(small) < 72
    np.testing.assert_allclose(small.decision_function(frame), model.decision_function(frame))


def test_the_strong_rules_stay_and_the_weak_ones_go(frame):
    model = model_of(
        (0.05, above(D, 4, 6), below(C, 2, 4)),
        (2.0, above(A, 4, 6), below(B, 4, 6), above(D, 0, 0.1)),
        (-1.5, LevelSet(PLAN, "in", ("x",), 0)),
        (0.05, above(C, 6, 8)),
    )
    expected = {"a above 4…6 and b below 4…6": 2.0, "plan in {x}": -1.5}
    assert weights_by_text(simplified(model, frame, 3)) == pytest.approx(expected, abs=0.2)


def test_near_duplicates_and_mirrors_become_one_rule(frame):
    model = model_of((1.0, above(A, 4, 6)), (0.5, above(A, 4.1, 6)), (-0.5, below(A, 4, 6.1)))
    small = simplified(model, frame, 2)
    assert weights_by_text(small) == pytest.approx({"a above 4…6": 2.0}, abs=0.2)


def test_two_rules_that_cancel_become_one_with_a_negated_condition(frame):
    model = model_of((2.0, above(A, 4, 6)), (-2.0, above(A, 4, 6), above(B, 6, 8)))
    expected = {"a above 4…6 and b below 6…8": 2.0}
    assert weights_by_text(simplified(model, frame, 2)) == pytest.approx(expected, abs=0.2)


def test_a_negation_is_one_less_the_truth():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": [0, 2, 3, 4.5, 7, np.inf, None], "plan": [*"wwxyz", "new", None]})
    conditions = [Ramp(A, side, at, at, 0.7) for side in ("above", "below") for at in (0, 3, 4, 7)]
    for node in range(8):
        conditions += conditions_on(A, rng, node) + conditions_on(PLAN, rng, node)
    for condition in conditions:
        values = condition.column.read(frame[condition.column.name])
        negation = negated(condition, values, count())
        assert negation.kind == condition.kind
        np.testing.assert_allclose(negation.truth(values), 1 - condition.truth(values), atol=1e-12)
    assert str(negated(above(A, 4, 7), np.arange(10.0), count())) == "a below 4…7"


def test_a_short_set_is_preferred_to_a_long_one_that_is_barely_better():
    column = CategoricalColumn("town", tuple(f"t{i}" for i in range(200)))
    towns = [*["t0", "t1"] * 4000, *column.levels[2:]]
    frame = pd.DataFrame({"town": towns}).assign(a=0.0, b=0.0, c=0.0, d=0.0, plan="w")
    short, long = (LevelSet(column, "in", levels, 0) for levels in (("t0",), column.levels[::2]))
    model = model_of((0.1, short), (0.3, long))
    model = replace(model, columns=(*model.columns, column))
    assert [rule.conditions for rule in simplified(model, frame, 1)] == [(short,)]


def test_a_budget_past_the_limit_of_the_search_is_still_used(frame, monkeypatch):
    monkeypatch.setattr(simplify, "MAX_SEARCH_CONDITIONS", 2)
    strong = [(1.0, above(column, 4, 6)) for column in (A, B, C, D)]
    small = simplified(model_of(*strong, (0.01, LevelSet(PLAN, "in", ("x",), 0))), frame, 4)
    expected = {f"{name} above 4…6": 1.0 for name in "abcd"}
    assert weights_by_text(small) == pytest.approx(expected, abs=0.3)


def test_an_interaction_without_main_effects_is_kept(frame):
    model = model_of(
        (3.0, above(A, 4, 6), above(B, 4, 6)),
        (3.0, below(A, 4, 6), below(B, 4, 6)),
        (0.3, above(C, 4, 6)),
        (0.3, above(D, 4, 6)),
        intercept=-1.8,
    )
    small = simplified(model, frame, 4)
    assert {c.column.name for rule in small for c in rule.conditions} == {"a", "b"}
    assert np.corrcoef(small.decision_function(frame), model.decision_function(frame))[0, 1] > 0.97


def test_a_table_that_reads_always_is_dropped_or_shows_its_threshold(frame):
    matters = BinTable(A, "gt", (0.6, 0.6, 0.6, 1.0, 1.0), 1.0, node=0)
    idle = LevelTable(PLAN, (0.99, 1.0, 0.97, 1.0), 1.0, 1.0, node=1)
    assert matters.reading == "a: truth varies from 0.60 to 1.00"
    assert idle.reading == "plan: truth varies from 0.97 to 1.00"
    small = simplified(model_of((5.0, matters, idle), intercept=-4.0), frame, 1)
    assert weights_by_text(small) == pytest.approx({"a > 6": 2.0}, abs=0.2)


def test_a_model_of_constant_conditions_becomes_its_intercept(frame):
    model = model_of((1.0, above(A, -2, -1)), (1.0, above(B, 20, 30)))
    small = simplified(model, frame, 1, y=np.arange(len(frame)) % 4 > 0)
    assert (small.rules, small.intercept) == ((), round(np.log(3), 2))


def test_rows_count_by_their_weight(frame, monkeypatch):
    monkeypatch.setattr(simplify, "MAX_ROWS", 1000)
    monkeypatch.setattr(simplify, "MAX_REFIT_CELLS", 3000)
    in_x, in_y = LevelSet(PLAN, "in", ("x",), 0), LevelSet(PLAN, "in", ("y",), 0)
    model = model_of((4.0, above(A, 4, 6), in_x), (4.0, above(B, 4, 6), in_y), intercept=-2.0)
    for level, column in [("x", "a"), ("y", "b")]:
        weight = np.where(frame["plan"] == level, 1000.0, 1.0) * (frame["plan"] != "z").to_numpy()
        small = simplified(model, frame, 1, weight=weight)
        assert weights_by_text(small) == pytest.approx({f"{column} above 4…6": 4.0}, abs=0.5)


@pytest.mark.parametrize("max_search", [1, 300])
def test_monotonic_constraints_hold_even_against_the_labels(frame, monkeypatch, max_search):
    monkeypatch.setattr(simplify, "MAX_SEARCH_CONDITIONS", max_search)
    rising = [(2.0, above(A, 1, 3), above(C, 4, 6)), (-1.0, below(B, 2, 4), below(A, 4, 6))]
    model = model_of(*rising, (0.3, above(A, 7, 9)), (0.1, above(D, 1, 2), above(C, 1, 2)))
    y = labels_from(model_of(*rising, (-4.0, above(A, 7, 9))), frame)

    def steps(monotonic):
        small = simplified(model, frame, 6, y=y, monotonic=monotonic)
        return np.diff([small.decision_function(frame.assign(a=a)) for a in range(11)], axis=0)

    assert steps({}).min() < -0.5
    constrained = steps({"a": 1})
    assert constrained.min() >= 0
    assert constrained.max() > 0


@pytest.mark.parametrize("kinds", [(0,), (1,), (0, 1)])
@pytest.mark.parametrize(("budget", "max_search"), [(1, 300), (12, 300), (40, 300), (40, 1)])
def test_the_result_is_small_readable_and_repeatable(
    kinds, budget, max_search, monkeypatch, tmp_path
):
    monkeypatch.setattr(simplify, "MAX_SEARCH_CONDITIONS", max_search)
    frame = customers(1500)
    model = random_rules(frame, n_rules=30, n_conditions=3, kinds=kinds)
    model = replace(model, rules=tuple(replace(r, weight=4 * r.weight) for r in model))
    small = simplified(model, frame, budget)

    assert 0 < n_conditions(small) <= budget
    assert small == simplified(model, frame, budget)
    small.save(tmp_path / "small.json")
    assert RuleSet.load(tmp_path / "small.json") == small

    columns = [{c.column.name for c in rule.conditions} for rule in model]
    for rule in measured(small, frame, labels_from(model, frame)):
        assert 0 < rule.support < 1
        assert rule.weight == round(rule.weight, 2)
        assert any({c.column.name for c in rule.conditions} <= names for names in columns)
        assert not any(c.reading.endswith(("always", "never")) for c in rule.conditions)
        if kinds == (1,):
            assert all(isinstance(c, Exact) for c in rule.conditions)
    contributions = small.contributions(frame).to_numpy().T
    for first, second in combinations(contributions, 2):
        assert abs(np.corrcoef(first, second)[0, 1]) < 0.95


def test_two_conditions_of_a_rule_never_say_the_same(frame):
    model = model_of((3.0, above(A, 0, 10), above(A, 3, 7), below(A, 8, 9)), (0.01, above(B, 1, 2)))
    for rule in simplified(model, frame, 3):
        sides = [(c.column.name, c.operator) for c in rule.conditions]
        assert len(set(sides)) == len(sides)


@pytest.mark.parametrize("budget", [0, -3, 2.5, True, None])
def test_a_budget_must_be_a_positive_whole_number(frame, budget):
    with pytest.raises(InputError, match="max_total_conditions must be a whole number"):
        simplified(model_of((1.0, above(A, 4, 6))), frame, budget)
