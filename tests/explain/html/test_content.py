import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nsdt.errors import InputError
from nsdt.explain.html.charts import histogram, level_bars, roc_points
from nsdt.explain.html.page import build_page, render
from nsdt.rules.conditions import BinTable, LevelSet, Ramp
from nsdt.rules.rule import Rule
from nsdt.ruleset import RuleSet
from nsdt.table.columns import CategoricalColumn, NumericColumn
from tests.explain import churn
from tests.rules.hand_built import customers, random_rules

X = customers()
Y = np.arange(len(X)) % 2


def test_the_waterfall_ends_at_the_rows_log_odds():
    rules = random_rules(X, 30)
    decision = build_page(rules, X, Y, row=8).decision
    starts, ends = zip(*((bar.start, bar.end) for bar in decision.bars), strict=True)
    assert starts == (0, *ends[:-1])
    assert ends[-1] == pytest.approx(rules.decision_function(X)[7])
    assert decision.bars[-1].title == "22 other rules"
    assert decision.actual == "yes"


def test_the_default_row_is_the_likeliest_and_a_bad_row_is_refused():
    rules = random_rules(X)
    assert build_page(rules, X, Y).decision.prediction == pytest.approx(
        rules.predict_proba(X)[:, 1].max()
    )
    for row in (0, 301):
        with pytest.raises(InputError, match="from 1 to 300"):
            build_page(rules, X, Y, row=row)


def test_trust_and_importance_have_known_answers():
    x, idle = NumericColumn("x", (1.5, 2.5, 3.5), 1, 4), NumericColumn("idle", (), 0, 1)
    rule = Rule(4.0, (BinTable(x, "gt", (0.0, 0.3, 0.7, 1.0), 0.0, 0),), mean_output=0.5)
    frame = pd.DataFrame({"x": [1, 2, 3, 4], "idle": 0})
    page = build_page(RuleSet((x, idle), "y", (0, 1), -1.0, (rule,)), frame, [0, 1, 1, 1])
    assert page.agreement == 0.75  # only at x = 2 does the soft truth tip the balance
    assert (page.quality.model.accuracy, page.quality.crisp.accuracy) == (1, 0.75)
    assert page.importance == {"x": pytest.approx((2 + 0.8 + 0.8 + 2) / 4)}


def test_conditions_that_always_hold_share_a_line():
    frame = pd.DataFrame({"age": [30], "debt": 0.1, "plan": "basic", "height": 180})
    html = render(build_page(churn.model(churn.WITH_IDLE), frame, None))
    listed = re.findall(r'<span class="condition[^>]*>(.*?)</span>', html)
    assert listed == ["age ≤ 40", "debt, height: truth varies from 0.99 to 1.00"]
    assert html.count('aria-label="Truth by') == 1
    assert f'<td>{listed[1]}</td><td></td><td class="number">0.98</td>' in html


def test_a_ramp_is_drawn_over_its_histogram_despite_an_outlier():
    column = NumericColumn("x", (), 0, 100)
    ramp = Ramp(column, "above", 20, 60, 0.0)
    chart = histogram(column, pd.Series([0.0] * 100 + [100.0] * 49 + [1e9] + [np.nan] * 25), [ramp])
    assert (chart.heights[0], chart.heights[-1], chart.missing_height) == (100, 50, 25)
    assert chart.ticks == [(x, str(x)) for x in range(0, 101, 20)]
    assert re.fullmatch(r"0,0 20,0 .* 40,50 .* 60,100 100,100", chart.curve(ramp))


def test_counts_get_a_bar_each_and_levels_come_commonest_first():
    chart = histogram(NumericColumn("x", (), 0, 2), pd.Series([0, 0, 0, 0, 1, 1, 2]), [])
    assert chart.heights == [100, 50, 25]
    column = CategoricalColumn("c", ("a", "b"))
    bars = level_bars(column, pd.Series(["a", "b", "b", "new"]))
    shown = [(bars.labels[code], bars.lengths[code]) for code in bars.codes_with([])]
    assert shown == [("b", 100), ("a", 50), ("(other)", 50), ("(missing)", 0)]


def test_a_chart_of_many_levels_shows_the_rules_own_however_rare():
    column = CategoricalColumn("c", tuple(f"level {i:02}" for i in range(60)))
    bars = level_bars(column, pd.Series(column.levels).repeat(np.arange(60, 0, -1)))
    codes = bars.codes_for(LevelSet(column, "in", ("level 58", "level 59"), 0.0))
    assert {0, 58, 59} < set(codes)
    assert len(codes) < 20


def test_the_roc_curve_has_a_known_shape():
    points = roc_points(np.array([0, 0, 1, 1]), np.array([0.1, 0.4, 0.35, 0.8]))
    assert points == "0,0 0,50 50,50 50,100 100,100"


@pytest.mark.parametrize(
    ("rules", "frame", "y", "words"),
    [
        (replace(random_rules(X), rules=()), X, Y, "The model has no rules"),
        (random_rules(X), X, None, "nothing to score"),
        (random_rules(X), X, np.where(np.arange(300) < 100, Y, np.nan), "the 100 labelled rows"),
        (random_rules(X), X[:1], Y[:1], "Measured on 1 row."),
        (random_rules(X), X.assign(age=np.nan, balance=np.inf), Y, "12 rules with 24 conditions"),
        (random_rules(X, kinds=[1]), X, Y, "exactly what the model computes"),
        (random_rules(X.set_axis(range(5), axis=1)), X.set_axis(range(5), axis=1), Y, "5 of 5"),
    ],
    ids=["no rules", "no labels", "some labels", "one row", "no finite", "ramps", "integer names"],
)
def test_odd_inputs_give_a_whole_page(rules, frame, y, words):
    html = render(build_page(rules, frame, y))
    assert words in html
    assert not re.search(r"\b(nan|None)\b", html)


def test_a_large_model_gives_a_small_file():
    html = render(build_page(random_rules(X, 128, 8, kinds=[0], n_bins=21), X, Y))
    assert html.count('aria-label="Truth by') + html.count('<ul class="levels">') == 128 * 8
    assert len(html) < 2_000_000
