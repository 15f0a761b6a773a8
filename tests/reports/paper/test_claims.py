import pytest

from nsdt.reports.paper.claims import claim_tables
from nsdt.reports.results import Results
from nsdt.reports.table import MISSING
from tests.reports.made_up import record


def judge(records, claim):
    (row,) = [row for row in claim_tables(Results(records))[1].rows if claim in row[0]]
    return row[1]


def runs(model, accuracies, variant="default", n=20_000, **changes):
    return [
        record("higgs", model, variant, seed, accuracy, n_per_class=n, **changes)
        for seed, accuracy in enumerate(accuracies)
    ]


@pytest.mark.parametrize(
    ("claim", "first", "second", "verdicts"),
    [
        ("beats DTree", ("nsdt", "default"), ("dtree", "default"), "holds fails fails"),
        ("beats NSDT", ("gnsdt", "default"), ("nsdt", "default"), "holds fails fails"),
        ("on a par", ("gnsdt", "default"), ("ft_transformer", "default"), "holds holds fails"),
        ("tree start", ("gnsdt", "default"), ("gnsdt", "no_regularizers"), "holds holds fails"),
        (
            "random start",
            ("gnsdt", "random_start"),
            ("gnsdt", "random_start_no_regularizers"),
            "holds holds fails",
        ),
    ],
)
def test_ahead_a_little_behind_and_far_behind(claim, first, second, verdicts):
    for accuracy, expected in zip((0.81, 0.797, 0.79), verdicts.split(), strict=True):
        records = runs(first[0], [accuracy] * 3, first[1]) + runs(second[0], [0.8] * 3, second[1])
        assert judge(records, claim) == expected.replace("fails", "does not hold")


def test_few_test_rows_or_scattered_seeds_leave_it_undecided():
    small = runs("nsdt", [0.81] * 5, n=100) + runs("dtree", [0.8] * 5, n=100)
    assert judge(small, "beats DTree") == "undecided"
    scattered = runs("nsdt", [0.79, 0.81, 0.83]) + runs("dtree", [0.8] * 3)
    assert judge(scattered, "beats DTree") == "undecided"


def test_only_shared_seeds_are_compared_and_a_single_one_is_flagged():
    intervals, verdicts = claim_tables(Results(runs("nsdt", [0.82, 0.5]) + runs("dtree", [0.8])))
    _, figure, n_seeds, estimate, *_ = intervals.rows[0]
    assert (figure, n_seeds.value, estimate.rounded) == ("NSDT − DTree", 1, 0.02)
    assert "seeds' variance is unknown" in verdicts.caption
    _, verdicts = claim_tables(Results(runs("nsdt", [0.82] * 2) + runs("dtree", [0.8] * 2)))
    assert "unknown" not in verdicts.caption


@pytest.mark.parametrize(
    ("rforest_after", "expected"),
    [(0.7, "holds"), (0.76, "undecided"), (0.79, "does not hold"), (None, MISSING)],
)
def test_losing_least_means_a_smaller_relative_drop_than_every_rival(rforest_after, expected):
    # KNN loses fewer points than G-NSDT, but a larger share of what it had.
    scores = {"gnsdt": (0.8, 0.76), "knn": (0.5, 0.465), "dtree": (0.8, 0.7)}
    scores |= {"rforest": (0.8, rforest_after)} if rforest_after else {}
    records = []
    for model, (before, after) in scores.items():
        records += runs(model, [before] * 2) + runs(model, [after] * 2, "noise")
    assert judge(records, "noise") == expected


@pytest.mark.parametrize(
    ("validities", "expected"),
    [
        ([(0.9, None), (0.92, None)], "holds"),
        ([(0.9, 0.0), (0.92, 0.0)], "does not hold"),
        ([(0.9, 0.5)], "does not hold"),
        ([(0.9, 0.4), (0.92, 0.8)], "undecided"),
    ],
)
def test_each_kind_of_node_must_be_mostly_valid(validities, expected):
    records = [record(seed=seed, validity=shares) for seed, shares in enumerate(validities)]
    assert judge(records, "valid") == expected
