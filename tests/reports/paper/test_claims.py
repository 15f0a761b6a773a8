import pytest

from nsdt.reports.paper import claims
from nsdt.reports.paper.results import Results
from nsdt.reports.table import MISSING
from tests.reports.made_up import record


def claim_tables(records):
    results = Results(records)
    judgements = claims.judge(results)
    return claims.interval_table(results, judgements), claims.verdict_table(results, judgements)


def judge(records, claim):
    (row,) = [row for row in claim_tables(records)[1].rows if claim in row[0]]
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
        ("on a par", ("gnsdt", "default"), ("autoint", "default"), "holds holds fails"),
        ("Deep", ("snn", "default"), ("rforest", "default"), "holds fails fails"),
        ("Deep", ("autoint", "default"), ("knn", "default"), "holds fails fails"),
        ("no accuracy", ("gnsdt", "default"), ("gnsdt", "no_regularizers"), "holds holds fails"),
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
        if claim in ("on a par", "Deep"):  # the claim's other figures hold by far
            others = dict.fromkeys(claims.TRADITIONAL, 0.5)
            others |= dict.fromkeys(claims.DEEP, 0.9 if claim == "Deep" else 0.5)
            for model in others.keys() - {first[0], second[0]}:
                records += runs(model, [others[model]] * 3)
        assert judge(records, claim) == expected.replace("fails", "does not hold")


def test_few_test_rows_or_scattered_seeds_leave_it_undecided():
    small = runs("nsdt", [0.81] * 5, n=100) + runs("dtree", [0.8] * 5, n=100)
    assert judge(small, "beats DTree") == "undecided"
    scattered = runs("nsdt", [0.79, 0.81, 0.83]) + runs("dtree", [0.8] * 3)
    assert judge(scattered, "beats DTree") == "undecided"


def test_only_shared_seeds_are_compared_and_a_single_one_gives_no_verdict():
    intervals, verdicts = claim_tables(runs("nsdt", [0.82, 0.5]) + runs("dtree", [0.8]))
    _, figure, n_seeds, estimate, *_ = intervals.rows[0]
    assert (figure, n_seeds.value, estimate.rounded) == ("NSDT − DTree", 1, 0.02)
    assert verdicts.rows[0] == ["NSDT beats DTree", "one seed"]
    assert not {"Low", "High"} & set(intervals.header)


def test_only_a_claim_to_beat_another_model_can_tie():
    def scattered(mean):
        return [mean - 0.001, mean, mean + 0.001]

    assert judge(runs("nsdt", scattered(0.8)) + runs("dtree", [0.8] * 3), "beats DTree") == "tie"
    behind = runs("gnsdt", scattered(0.795)) + runs("ft_transformer", [0.8] * 3)
    behind += runs("autoint", [0.7] * 3)
    assert judge(behind, "on a par") == "undecided"


def test_folds_are_paired_so_a_hard_fold_widens_nothing():
    records = [
        record("higgs", model, seed=k, fold=k, accuracy=0.6 + k / 20 + lead, n_per_class=5000)
        for model, lead in [("nsdt", 0.01), ("dtree", 0.0)]
        for k in range(5)
    ]
    assert judge(records, "beats DTree") == "holds"


def test_datasets_can_decide_together_what_none_decides_alone():
    records = [
        record(dataset, model, seed=seed, accuracy=0.8 + lead * (seed + 1), n_per_class=20_000)
        for dataset in ("higgs", "census", "credit", "insurance")
        for model, lead in [("nsdt", 0.01), ("dtree", 0.0)]
        for seed in range(3)
    ]
    intervals, verdicts = claim_tables(records)
    assert verdicts.header[-1] == "Together"
    assert verdicts.rows[0][1:] == ["undecided"] * 4 + ["holds"]
    alone, *_, together = (row for row in intervals.rows if row[1] == "NSDT − DTree")
    assert together[3].value == pytest.approx(0.02)
    assert together[5].value - 0.02 == pytest.approx((alone[5].value - 0.02) / 2)
    without_insurance_tree = records[:-3]
    assert claim_tables(without_insurance_tree)[1].rows[0][-1] is MISSING


def noise_on_folds(model, patterns, drop):
    """The folds differ far more than the drops, so only the right pairing finds the drop."""
    records = [record("higgs", model, seed=k, fold=k, accuracy=0.5 + k / 10) for k in range(5)]
    for pattern in patterns:
        k = pattern % 5
        after = (0.5 + k / 10) * (1 - drop(pattern))
        records.append(record("higgs", model, "noise", k, after, fold=k, pattern=pattern))
    return records


def test_each_noise_pattern_is_paired_with_its_fold_and_with_the_same_pattern():
    records = noise_on_folds("gnsdt", range(20), lambda pattern: pattern / 100)
    records += noise_on_folds("knn", range(2, 20), lambda pattern: pattern / 100 + 0.02)
    intervals, _ = claim_tables(records)
    (row,) = [row for row in intervals.rows if row[1].startswith("KNN drop")]
    assert (row[2].value, row[3].rounded, row[-1]) == (18, 0.02, "holds")
    assert judge(records, "than KNN") == "holds"
    assert judge(records, "least") is MISSING


def test_several_patterns_on_one_seed_give_no_verdict():
    records = noise_on_folds("gnsdt", (0, 5, 10), lambda _: 0.0)
    records += noise_on_folds("knn", (0, 5, 10), lambda _: 0.2)
    assert judge(records, "than KNN") == "one seed"


@pytest.mark.parametrize(
    ("rforest_after", "expected"),
    [(0.7, "holds"), (0.76, "tie"), (0.79, "does not hold"), (None, MISSING)],
)
def test_losing_least_means_a_smaller_relative_drop_than_every_other_model(rforest_after, expected):
    # KNN loses fewer points than G-NSDT, but a larger share of what it had.
    scores = {"gnsdt": (0.8, 0.76), "knn": (0.5, 0.465), "dtree": (0.8, 0.7)}
    scores |= {"rforest": (0.8, rforest_after)} if rforest_after else {}
    records = []
    for model, (before, after) in scores.items():
        records += runs(model, [before] * 2) + runs(model, [after] * 2, "noise")
    assert judge(records, "least") == expected


@pytest.mark.parametrize(
    ("validities", "expected"),
    [
        ([(0.9, None), (0.92, None)], "holds"),
        ([(0.9, 0.0), (0.92, 0.0)], "does not hold"),
        ([(0.9, 0.4)], "one seed"),
        ([(0.9, 0.4), (0.92, 0.8)], "undecided"),
    ],
)
def test_each_kind_of_node_must_be_mostly_valid(validities, expected):
    records = [record(seed=seed, validity=shares) for seed, shares in enumerate(validities)]
    assert judge(records, "Over half") == expected


@pytest.mark.parametrize(("share", "expected"), [(0.8, "does not hold"), (0.95, "holds")])
def test_validity_is_also_judged_at_90_percent(share, expected):
    records = [record(seed=seed, validity=(share + seed / 1000, None)) for seed in range(3)]
    assert (judge(records, "Over half"), judge(records, "Over 90%")) == ("holds", expected)


def test_another_reading_has_a_row_under_its_claim_where_it_was_run():
    literal = "paper_to_the_letter"
    records = runs("dtree", [0.7] * 3) + runs("nsdt", [0.75] * 3) + runs("gnsdt", [0.8] * 3)
    assert "No other reading of the paper was run." in claim_tables(records)[1].caption

    records += runs("gnsdt", [0.65] * 3, literal, validity=(0.6, None))
    rows = claim_tables(records)[1].rows
    assert rows[:2] == [["NSDT beats DTree", "holds"], ["G-NSDT beats NSDT", "holds"]]
    assert rows[-3] == ["… under our literal reading", "holds"]  # over half
    assert rows[-1] == ["… under our literal reading", "does not hold"]

    verdicts = claim_tables(records + runs("nsdt", [0.6] * 3, literal))[1]
    assert verdicts.rows[1] == ["… under our literal reading", "does not hold"]
    assert verdicts.rows[3] == ["… under our literal reading", "holds"]  # both models change
    assert "NSDT has G-NSDT's settings" in verdicts.caption
    own_search = runs("nsdt", [0.6] * 3, literal, settings={"depth": 9})
    assert "G-NSDT's settings" not in claim_tables(records + own_search)[1].caption


def test_a_set_per_branch_needs_runs_only_where_there_are_sets():
    def on(dataset, n_sets, model, accuracy, variant="default"):
        data = {"n_categorical": n_sets}
        return [record(dataset, model, variant, seed, accuracy, data=data) for seed in range(3)]

    records = on("census", 3, "nsdt", 0.6, "set_per_branch")
    for dataset, n_sets in {"higgs": 0, "census": 3, "insurance": 3}.items():
        records += on(dataset, n_sets, "nsdt", 0.8) + on(dataset, n_sets, "dtree", 0.7)
    row = claim_tables(records)[1].rows[1]
    assert row == ["… with a set per branch", "holds", "does not hold", MISSING, MISSING]
