import re

import numpy as np
import pandas as pd
import pytest

from nsdt.explain.effects import Shape
from nsdt.explain.html.charts import Sizes, effect, histogram, level_bars
from nsdt.explain.html.quality import calibration, quality
from nsdt.rules.conditions import LevelSet, Ramp
from nsdt.rules.rule import Rule
from nsdt.table.columns import CategoricalColumn, NumericColumn
from nsdt.table.rows import Rows
from nsdt.table.target import Target

MANY = CategoricalColumn("c", tuple(f"level {i:02}" for i in range(60)))


def counted(n_rows):
    return Sizes(np.array(n_rows, dtype=float), np.array(n_rows))


def drawn(column, values, *uses):
    return histogram(column, np.array(values, dtype=float), counted([1] * len(values)), uses)


def test_a_ramp_is_drawn_over_its_histogram_despite_an_outlier():
    column = NumericColumn("x", (), 0, 100)
    ramp = Ramp(column, "above", 20, 60, 0.0)
    chart = drawn(column, [0.0] * 100 + [100.0] * 49 + [1e9] + [np.nan] * 25, ramp)
    assert (chart.heights[0], chart.heights[-1], chart.missing_height) == (100, 50, 25)
    assert chart.ticks == [(x, str(x)) for x in range(0, 101, 20)]
    assert re.fullmatch(r"0,0 20,0 .* 40,50 .* 60,100 100,100", chart.curve(ramp))


def test_counts_get_a_bar_each_unless_few_rows_have_them():
    chart = drawn(NumericColumn("x", (), 0, 3), [0] * 20 + [1] * 10 + [2] * 4 + [3] * 5)
    assert chart.heights == [100, 50, 0, 25]


@pytest.mark.parametrize("ends", [(0, 1), (0.5, 0.5), (0, 0), (-0.5, 1.5)])
def test_a_column_of_zeros_and_ones_has_two_bars(ends):
    column = NumericColumn("x", (0,), 0, 1)
    chart = drawn(column, [0, 1] * 10, Ramp(column, "above", *ends, 0.0))
    assert [label for _, label in chart.ticks] == ["0", "1"]


def test_a_chart_of_many_levels_shows_the_rules_own_however_rare_and_the_commonest_first():
    own = LevelSet(MANY, "in", ("level 58", "level 59"), 0.0)
    bars = level_bars(MANY, np.arange(60), counted(range(60, 0, -1)), [own], 0)
    assert bars.codes_for(own) == [*range(8), 58, 59, 60, 61]
    assert (bars.lengths[0], bars.lengths[30]) == (100, 50)
    assert bars.searchable[55:] == ["level 55", "", "", "level 58", "level 59"]


def test_the_effects_of_many_levels_show_both_directions_and_fold_the_rest():
    weights = np.random.default_rng(0).permutation(60) - 9.5
    sets = [Rule(1.0, (LevelSet(MANY, "in", (level,), 0.0),)) for level in MANY.levels]
    shape = Shape(MANY, list(zip(sets, weights[:, None], strict=True)), np.zeros(1))
    chart = effect(shape, level_bars(MANY, np.arange(60), counted([9] * 60), [], 0))
    assert [effects[0] for *_, effects in chart.rows] == sorted(weights, reverse=True)
    assert chart.folded == range(5, 55)


@pytest.mark.parametrize(
    ("n_rows", "curve"), [(5, "0,0 0,50 50,50 50,100 100,100"), (3, "0,0 50,50 100,100")]
)
def test_the_roc_curve_steps_through_groups_of_five_rows_or_more(n_rows, curve):
    y, p = np.repeat([0, 0, 1, 1], n_rows), np.repeat([0.1, 0.4, 0.35, 0.8], n_rows)
    rows = Rows(pd.DataFrame(index=range(len(y))), Target.of_classes("y", (0, 1)), y)
    probabilities = np.column_stack([1 - p, p])
    assert quality(rows, np.ones_like(y), probabilities, probabilities).plots[0].curve == curve


def test_calibration_has_a_known_answer():
    y, predicted = np.array([0, 1] * 20 + [1] * 40), np.repeat([0.25, 0.75], 40)
    assert calibration(y, predicted, counted([1] * 80)) == [(0.25, 0.5, 40), (0.75, 1.0, 40)]
