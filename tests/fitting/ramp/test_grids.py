import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nsdt.fitting.ramp.grids import NumericGrid
from nsdt.rules.conditions import Ramp
from nsdt.table.schema import learn_columns


def grid_of(values, special=()):
    cells = pd.DataFrame({"x": values})
    (column,) = learn_columns(cells, special={"x": special})
    return NumericGrid(column, column.read(cells["x"]), 0)


@pytest.mark.parametrize(("high", "step"), [(1, 0.001), (100, 0.1), (1e6, 1000)])
def test_points_are_round_numbers(high, step):
    points = grid_of(np.random.default_rng(0).uniform(0, high, 5000)).points
    np.testing.assert_allclose(points / step, (points / step).round(), atol=1e-6)
    assert len(points) > 30


def test_whole_numbers_and_days_get_whole_points_and_a_repeated_value_is_one():
    numbers = np.random.default_rng(0).integers(3000, size=2000)
    assert not (grid_of(numbers).points % 1).any()
    assert not (grid_of(pd.to_datetime(numbers * 17, unit="h")).points % 86_400).any()
    assert 1234 in grid_of(np.r_[numbers, [1234] * 500]).points


@given(st.lists(st.floats(width=32) | st.just(96.0), min_size=1, max_size=80))
def test_a_ramps_table_sums_to_its_truths(values):
    grid = grid_of([*values, 0.0], special=[96])
    for low, high, table in zip(grid.starts[::17], grid.ends[::17], grid.tables[::17], strict=True):
        truths = Ramp(grid.column, "above", *grid.points[[low, high]], 0).truth(grid.values)
        sums = np.bincount(grid.codes, truths, grid.n_codes)
        np.testing.assert_allclose((table * grid.counts)[:-1], sums[:-1], atol=1e-6)
