import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nsdt.errors import InputError
from nsdt.table.column_types import training_frame
from nsdt.table.columns import NumericColumn
from nsdt.table.schema import encode, learn_columns, round_edge


def learn(values, **options):
    frame = pd.DataFrame({"x": values})
    (column,) = learn_columns(frame, **options)
    return column, encode(frame, [column])[:, 0]


def test_a_heavy_value_takes_one_bin_and_the_others_share_the_rest():
    _, codes = learn([*range(-100, 0), *[0] * 5000, *range(1, 301)], n_bins=5)
    assert np.bincount(codes).tolist() == [100, 5000, 100, 100, 100]


def test_equal_width_bins_ignore_where_the_rows_are():
    column, _ = learn([0, 1, 2, 3, 100], n_bins=4, binning="equal_width")
    assert column.edges == (25, 50, 75)


@given(
    st.lists(st.floats() | st.integers(-3, 3).map(float), min_size=1, max_size=200),
    st.integers(2, 30),
    st.sampled_from(["quantile", "equal_width"]),
)
def test_any_numbers_get_ordered_bins_whose_printed_edges_are_exact(values, n_bins, binning):
    column, codes = learn([0.0, *values], n_bins=n_bins, binning=binning)
    printed = [float(column.format(edge)) for edge in column.edges]
    assert column.n_bins <= n_bins
    expected = [column.n_bins if x != x else sum(x > e for e in printed) for x in [0.0, *values]]
    assert codes.tolist() == expected


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2, unique=True)
)
def test_a_rounded_edge_separates_its_neighbours(pair):
    below, above = sorted(pair)
    assert below <= round_edge(below, above) < above


def test_long_and_short_inputs_are_binned_alike_on_and_next_to_edges():
    column = NumericColumn("x", edges=(0.1, 2.0), low=0, high=3)
    values = np.array([-np.inf, 0.1, np.nextafter(0.1, 1), 2.0, np.inf, np.nan])
    assert column.encode(values).tolist() == [0, 0, 1, 1, 2, 3]
    assert column.encode(np.tile(values, 3000)).tolist() == [0, 0, 1, 1, 2, 3] * 3000


def test_float32_copies_of_training_values_keep_their_bins():
    values = np.arange(20) / 10
    column, codes = learn(values, n_bins=20)
    assert column.encode(column.read(pd.Series(values, dtype="float32"))).tolist() == list(codes)


def test_dates_are_ordered_and_print_as_dates():
    column, codes = learn(pd.to_datetime(["2020-03-01", "2019-12-31", None]), n_bins=4)
    assert ([column.format(edge) for edge in column.edges], list(codes)) == (
        ["2019-12-31"],
        [1, 0, 2],
    )


def test_rare_levels_are_pooled_and_many_levels_are_capped():
    column, codes = learn(["a"] * 600 + ["b"] * 10 + ["c"] * 9 + [None])
    assert (column.levels, column.usual) == (("a", "b"), "a")
    assert np.bincount(codes).tolist() == [600, 10, 9, 1]
    assert len(learn([str(i % 400) for i in range(8000)])[0].levels) == 250


@pytest.mark.parametrize("cells", [["1", "two"], pd.to_datetime(["2020-01-01"])])
def test_a_cell_that_is_not_a_number_is_missing_with_a_warning(cells):
    with pytest.warns(UserWarning, match="column 'x' has .* not a number; such cells are scored"):
        values, is_unreadable = learn([1.0, 2.0])[0].read_with_faults(pd.Series(cells, name="x"))
    assert np.isnan(values[-1])
    assert is_unreadable.tolist() == np.isnan(values).tolist()


def test_too_many_columns_are_refused():
    with pytest.raises(InputError, match="10,001 columns is past the limit of 10,000"):
        training_frame(np.zeros((2, 10_001)))
