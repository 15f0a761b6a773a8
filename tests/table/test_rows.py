import numpy as np
import pandas as pd
import pytest

from nsdt.errors import InputError
from nsdt.table.objectives import LOSSES
from nsdt.table.rows import Rows
from nsdt.table.target import Target


def rows_of(y, X=None, **named):
    frame = pd.DataFrame(np.arange(len(y)) if X is None else X)
    return Rows.check(frame, Target.of_classes("y", sorted(set(y))), y, **named)


def test_a_share_of_each_class_is_held_out():
    rows = rows_of(np.repeat([0, 1], [900, 100]))
    assert np.bincount(rows.y[rows.hold_out(0.2, 0)]).tolist() == [180, 20]
    assert (rows.hold_out(0.2, 0) == rows.hold_out(0.2, 0)).all()
    assert (rows.hold_out(0.2, 0) != rows.hold_out(0.2, 1)).any()


def test_a_class_keeps_its_only_row_for_training():
    assert not rows_of(np.repeat([0, 1], [50, 1])).hold_out(0.2, 0)[-1]


def test_copies_of_a_row_are_held_out_together():
    rng = np.random.default_rng(0)
    source = rng.permutation(np.repeat(np.arange(200), 8))
    is_held_out = rows_of(source % 2, rng.normal(size=(200, 3))[source]).hold_out(0.2, 0)
    assert is_held_out.sum() == 40 * 8
    assert set(source[is_held_out]).isdisjoint(source[~is_held_out])


def test_rows_that_are_equal_by_chance_are_no_copies():
    X = np.random.default_rng(0).integers(0, 5, (2000, 3))
    assert rows_of(X[:, 0] > 2, X).units.tolist() == list(range(2000))


def test_folds_share_out_each_class_and_keep_groups_together():
    y, groups = np.tile(np.repeat([0, 1, 2], [40, 8, 1]), 2), np.tile(np.arange(49), 2)
    training, scored = np.array(rows_of(y, groups=groups).folds(4, 0)).swapaxes(0, 1)
    assert (training == ~scored).all()
    assert (scored.sum(axis=0) == (y < 2)).all()
    assert (scored[:, :49] == scored[:, 49:]).all()
    assert [np.bincount(y[rows]).tolist() for rows in scored] == [[20, 4]] * 4


def test_a_row_without_a_group_is_a_group_of_its_own():
    assert rows_of([0, 1, 0, 1], groups=["a", None, "a", None]).units.tolist() == [0, 1, 0, 3]


def test_with_times_only_later_rows_are_scored():
    days = np.random.default_rng(0).permutation(np.repeat(np.arange(10), 6))
    rows = rows_of(np.arange(60) % 2, time=pd.to_datetime(days, unit="D"))
    assert set(days[rows.hold_out(0.2, 0)]) == {8, 9}
    for training, scored in rows.folds(4, 0):
        assert days[training].max() + 1 == days[scored].min()
        assert len(set(days[scored])) == 2


def test_a_split_divides_counts():
    counts = [990, 10, 970, 30, 900, 100]
    rows = rows_of([0, 1] * 3, list("aabbcc"), sample_weight=counts).ungrouped()
    training = rows.take(~rows.hold_out(0.2, 0))
    kept = pd.Series(training.weight).groupby([training.frame[0].to_numpy(), training.y]).sum()
    assert kept.sum() == 2400
    assert kept.tolist() == pytest.approx(0.8 * np.array(counts), rel=0.3)


def test_huge_counts_keep_their_proportions_in_bounded_rows():
    rows = rows_of([0, 1, 0, 1], list("aabb"), sample_weight=[9e9, 1e9, 5e9, 1]).ungrouped()
    assert len(rows) < 201_000
    assert np.bincount(rows.y, rows.weight) == pytest.approx([14e9, 1e9 + 1])


@pytest.mark.parametrize("most", [5, 500_000])
def test_whole_weights_of_distinct_people_stay_on_one_side(most):
    rng = np.random.default_rng(0)
    weight = rng.integers(1, most, 60)
    assert (
        len(rows_of(np.arange(60) % 2, rng.random((60, 3)), sample_weight=weight).ungrouped()) == 60
    )


@pytest.mark.parametrize("has_amounts", [False, True])
@pytest.mark.parametrize("n_values", [(10**6, 2), (60, 2, 4)])
def test_surveyed_people_with_few_columns_stay_on_one_side(n_values, has_amounts):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, n_values, (300, len(n_values))))
    target = Target("y", LOSSES["squared_error"]) if has_amounts else Target.of_classes("y", [0, 1])
    y = rng.normal(size=300) if has_amounts else rng.integers(0, 2, 300)
    assert len(Rows.check(frame, target, y, rng.integers(20, 60, 300)).ungrouped()) == 300


@pytest.mark.parametrize("rate", [0.003, 0.4])
def test_a_large_table_of_counts_is_divided(rate):
    rng = np.random.default_rng(0)
    X = rng.integers(0, (60, 2, 4), (20_000, 3))
    cells, counts = np.unique(np.c_[X, rng.random(len(X)) < rate], axis=0, return_counts=True)
    assert len(rows_of(cells[:, 3], cells[:, :3], sample_weight=counts).ungrouped()) == len(X)


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ({"groups": [1, 2]}, "groups has shape"),
        ({"time": list("abc")}, "pd.to_datetime"),
        ({"time": [1, np.nan, 2]}, "time is missing in 1"),
        ({"time": [1, 2, 3], "groups": [1, 2, 3]}, "not both"),
        ({"exposure": [1, 2, 3]}, "leave it out for classes"),
    ],
)
def test_bad_arguments_name_the_cause(named, message):
    with pytest.raises(InputError, match=message):
        rows_of([0, 1, 0], **named)
