"""The card of a ramp-rule model: its tables, statistics, points and text."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nsdt import RuleSet
from nsdt.errors import InputError
from nsdt.rules.card import card, curve
from nsdt.rules.conditions import LevelSet, MissingTest, Ramp, SpecialTest
from nsdt.rules.model import CardStatistics
from nsdt.rules.rule import Rule
from nsdt.rules.statistics import described, with_intervals
from nsdt.table.columns import CategoricalColumn, NumericColumn
from nsdt.table.objectives import Gamma, Poisson, Softmax
from tests.explain import churn
from tests.rules.hand_built import OBJECTIVES, customers, random_rules, with_objective
from tests.rules.printed import scores_from_text

AGE = NumericColumn("age", (), 18, 80, usual=45, missing_share=0.1, special=(99.0,))
PLAN = CategoricalColumn("plan", ("basic", "plus", "pro", "=1+1"), usual="plus")
RULES = (
    Rule(-1.0, (Ramp(AGE, "above", 20, 40, 1.0),)),
    Rule(0.5, (Ramp(AGE, "above", 60, 70, 0.0),)),
    Rule(0.25, (MissingTest(AGE, 1.0),)),
    Rule(0.7, (LevelSet(PLAN, "in", ("basic", "=1+1"), 0.0),)),
    Rule(0.3, (Ramp(AGE, "below", 30, 30, 0.0), LevelSet(PLAN, "in", ("pro",), 0.0))),
)
RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "age": np.r_[[99] * 4, [np.nan] * 40, RNG.integers(18, 80, 356)],
        "plan": RNG.choice(PLAN.levels, 400),
    }
)
Y = RNG.choice(["no", "yes"], 400)
BARE = RuleSet((AGE, PLAN), "churn", ("no", "yes"), -0.2, RULES)
MODEL = BARE.refit(X, Y, keep_weights=True)


def with_bounds(model):
    """Give each effect an interval from 0.1 below it to 0.2 above."""

    def of_column(column, values, base):
        effects = curve(model, column.name, values) - curve(model, column.name, np.array([base]))
        is_free = (values != base)[:, None]
        return effects - 0.1 * is_free, effects + 0.2 * is_free

    return with_intervals(model, 0.9, of_column, lambda r: (r.weights - 0.1, r.weights + 0.2))


def test_a_known_card():
    head, age, plan, note, _, joint = str(BARE).split("\n\n")
    assert head.startswith("Log-odds of churn = yes: start at -1.20 (a chance of 23.1%), then")
    assert note.endswith("missing value counts as: plan = plus")
    assert [line.split("  +")[0].split("   ")[0].strip() for line in plan.splitlines()] == [
        "plan",
        'basic, "=1+1"',
        "plus, pro, any other (base)",
        "(also in joint rule 5)",
    ]
    assert [" ".join(line.split()) for line in age.splitlines()] == [
        "age effect rule",
        "up to 20 +1.00",
        "20 to 40 +1.00 → 0 1",
        "40 to 60 (base) 0",
        "60 to 70 0 → +0.50 2",
        "over 70 +0.50",
        "code 99 +1.00",
        "missing +0.25 3",
        "(also in joint rule 5)",
    ]
    assert joint.startswith("Rule 5\n  +0.30  age below 30…30\n    and  plan in {pro}")
    assert "plan  " not in BARE.describe(1)
    assert BARE.describe(1).endswith("… and 2 more rules")


ends = st.lists(st.sampled_from([20, 30, 45, 80, 99]), min_size=2, max_size=2).map(sorted)
truths, sides = st.sampled_from([0.0, 1.0]), st.sampled_from(["above", "below"])
levels = st.lists(st.sampled_from(PLAN.levels), unique=True).map(tuple)
conditions = (
    st.builds(lambda side, at, missing: Ramp(AGE, side, *at, missing), sides, ends, truths)
    | st.builds(lambda side, at: Ramp(AGE, side, *at, 0).with_usual_for_missing(), sides, ends)
    | st.builds(MissingTest, st.just(AGE), truths)
    | st.just(SpecialTest(AGE, 99.0))
    | st.builds(LevelSet, st.just(PLAN), st.sampled_from(["in", "not in"]), levels, truths)
)
rules = st.builds(lambda w, c: Rule(w / 100, (c,)), st.integers(-300, 300), conditions)
GRID = pd.DataFrame({"age": [0, 20, 23, 30, 31, 45, 60, 80, 90, 99, 150, None]}).assign(
    plan=[*PLAN.levels, "new", None] * 2
)


@settings(max_examples=100)
@given(st.lists(rules, max_size=6))
def test_the_text_is_the_model_and_points_keep_within_their_stated_error(drawn):
    model = replace(BARE, rules=(*drawn, RULES[-1]))
    scores, text = model.decision_function(GRID), str(model)
    tolerance = 2e-4 if "≈" in text else 1e-12
    np.testing.assert_allclose(scores_from_text(text, GRID), scores, atol=tolerance, rtol=0)
    listed = {n for table in card(model).tables for row in table.rows for n in row.numbers}
    assert listed == set(range(1, len(model)))

    text = model.describe(points=(600, 50, 20))
    stated = float(text.partition("at most ")[2].partition(".\n")[0])
    exact = 600 + 20 * np.log2(np.exp(-scores) / 50)
    assert np.abs(scores_from_text(text, GRID) - exact).max() <= stated + 1e-9 <= 2.1


def test_known_points():
    scaled = card(replace(BARE, intercept=1 - np.log(50)), (600, 50, 20))
    assert scaled.start == [600]
    assert [row.effects[1, 0] for row in scaled.tables[0].rows] == [-29, 0, 0, -14, -14, -29, -7]
    assert scaled.joint[0].rule.weight == -9
    # 14.427 rounds to 14, and 20.198 to 20.
    assert scaled.rounding_error == pytest.approx(0.427 + 0.198, abs=1e-3)


@pytest.mark.parametrize(
    ("model", "points", "message"),
    [
        (BARE, (600, 0, 20), "above 0"),
        (BARE, (600, 50), "three numbers"),
        (BARE, (np.nan, 50, 20), "three numbers"),
        (replace(BARE, labels=(), objective=Poisson()), (600, 50, 20), "is an amount"),
        (churn.model(), (600, 50, 20), "only ramp rules"),
    ],
)
def test_points_that_cannot_be_given_are_refused(model, points, message):
    with pytest.raises(InputError, match=message):
        model.describe(points=points)


def test_actual_and_expected_are_weighted_means_of_five_rows_or_more():
    weight, years, counts = RNG.random(400), RNG.random(400) + 0.1, RNG.poisson(1, 400)
    model = replace(BARE, labels=(), objective=Poisson(), exposure="years")
    model = described(model, model.rows(X, counts, weight, years))
    view = card(model)
    rows = {row.label: row.statistics for table in view.tables for row in table.rows}
    for statistics, inside in [
        (rows["20 to 40"], X["age"].between(20, 40, inclusive="right")),
        (rows['basic, "=1+1"'], X["plan"].isin(["basic", "=1+1"])),
        (view.joint[0].statistics, (X["age"] < 30) & (X["plan"] == "pro")),
    ]:
        w = weight * inside
        assert statistics.share == pytest.approx(w.sum() / weight.sum())
        assert statistics.actual == pytest.approx([w @ counts / (w @ years)])
        assert statistics.expected == pytest.approx([w @ (model.predict(X) * years) / (w @ years)])
    assert (rows["code 99"].actual, rows["code 99"].expected) == ((), ())


def test_a_log_link_prints_relativities_and_every_digit_of_small_weights():
    small = (Rule(0.00399, RULES[3].conditions), Rule(-0.0012, RULES[4].conditions))
    model = replace(BARE, labels=(), objective=Gamma(), intercept=6.9077553, rules=small)
    text = " ".join(str(model).split())
    assert "start at +6.9077553 (a prediction of 1000)" in text
    assert '"=1+1" +0.00399 ×1.004 1 plus, pro, any other (base) 0 ×1' in text
    assert "-0.00120 (×0.998801)" in text
    assert str(small[0]).split()[0] == "+0.00399"


@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda o: o.name)
def test_statistics_and_intervals_are_saved_and_a_refit_drops_the_intervals(objective, tmp_path):
    frame = customers()
    mixed = [random_rules(frame, n, k, kinds=(1,)) for n, k in [(10, 1), (2, 2)]]
    model, y = with_objective(replace(mixed[0], rules=(*mixed[0], *mixed[1])), objective, frame)
    model = with_bounds(model)
    for table in card(model).tables:
        for row in table.rows:
            is_free = (row.values != table.base)[:, None]
            np.testing.assert_allclose(row.statistics.upper, row.effects + 0.2 * is_free)
    model.save(tmp_path / "model.json")
    assert RuleSet.load(tmp_path / "model.json") == model
    assert "90% interval" in str(model)
    assert "interval" not in str(model.refit(frame, y))
    assert model.crisp().card_statistics == CardStatistics()


def test_each_class_has_a_line():
    many = tuple(replace(rule, weight=(rule.weight, 0.0, -rule.weight)) for rule in RULES[3:4])
    model = RuleSet((PLAN,), "y", tuple("abc"), (0.0,) * 3, many, objective=Softmax(3))
    model = model.refit({"plan": ["basic"] * 10}, list("aaaaabbbcc"), keep_weights=True)
    assert [line.split() for line in str(model).split("\n\n")[1].splitlines()[1:4]] == [
        ["basic,", '"=1+1"', "a", "+0.70", "10", "100.0%", "50.0%", "57.4%", "1"],
        ["b", "0", "30.0%", "28.5%"],
        ["c", "-0.70", "20.0%", "14.1%"],
    ]


def test_statistics_of_the_wrong_shape_are_refused(tmp_path):
    path = tmp_path / "model.json"
    MODEL.save(path)
    document = json.loads(path.read_bytes())
    document["card_statistics"]["joint"][0]["expected"] = []
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match="one number per output"):
        RuleSet.load(path)


def test_a_column_that_was_constant_gets_a_rounded_range_from_a_refit():
    constant = NumericColumn("fee", (), 5, 5, usual=5)
    rows = X.assign(fee=np.linspace(5, 1234.5, 400))
    fee = replace(BARE, columns=(AGE, PLAN, constant)).refit(rows, Y, keep_weights=True).columns[2]
    assert (fee.low, fee.high) == (0, 1500)


def test_a_range_prints_the_interval_of_its_end_away_from_the_base():
    text = " ".join(str(with_bounds(MODEL)).split())
    assert "20 to 40 +1.00 → 0 +0.90 to +1.20" in text
    assert "60 to 70 0 → +0.50 +0.40 to +0.70" in text


@pytest.mark.parametrize(
    ("usual", "rows"),
    [
        (0, ["up to 0 (base) 0", "1 or more +0.80 +0.70 to +1.00 1"]),
        (1, ["up to 0 -0.80 -0.90 to -0.60 1", "1 or more (base) 0"]),
    ],
)
def test_a_column_of_0_and_1_has_two_rows_and_stays_exact_between_them(usual, rows):
    flag = NumericColumn("flag", (), 0, 1, usual=usual)
    rule = Rule(0.8, (Ramp(flag, "above", 0, 1, usual),))
    model = RuleSet((flag,), "churn", ("no", "yes"), -0.2, (rule,))
    model = model.refit({"flag": [0, 1] * 10}, ["no", "no", "yes", "yes"] * 5, keep_weights=True)
    text = str(with_bounds(model))
    lines = [re.sub(r" +10  .*%", "", line) for line in text.split("\n\n")[1].splitlines()[1:]]
    assert [" ".join(line.split()) for line in lines] == rows
    grid = pd.DataFrame({"flag": [-1, 0, 0.25, 1, 2, None]})
    assert scores_from_text(text, grid) == pytest.approx(model.decision_function(grid))
    assert "0 to under 1" in str(model.refit({"flag": [0, 0.5]}, ["no", "yes"], keep_weights=True))


def test_a_table_names_its_joint_rules_in_a_shortened_card_and_a_notebook():
    assert "age (also in joint rule 5)" in BARE._repr_html_()
    assert "(also in joint rule 5)" in BARE.describe(1)
