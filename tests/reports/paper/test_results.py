import pytest

from nsdt.errors import InputError
from nsdt.reports.paper.results import select
from tests.reports.made_up import record


def test_overrides_trials_and_unknown_variants_fill_no_table():
    preset = record()
    others = [record(overrides={"model.depth": 9}), record(variant="tune"), record(variant="mine")]
    chosen, (notice,) = select([preset, *others])
    assert chosen == [preset]
    assert notice.startswith("3 runs with overrides")


def test_the_budget_with_most_runs_wins_unless_one_is_given():
    cpu, smoke = [record(seed=0), record(seed=1)], [record(seed=2, budget="smoke")]
    assert select(cpu + smoke) == (cpu, ["1 run at the smoke budget; --budget smoke shows them"])
    assert select(cpu + smoke, "smoke")[0] == smoke
    assert select(cpu[:1] + smoke)[0] == smoke  # a tie goes to the newer
    with pytest.raises(InputError, match="'paper'; choose from cpu, smoke"):
        select(cpu + smoke, "paper")


@pytest.mark.parametrize("data", [{"fingerprint": "new"}, {"split_seed": 1}])
def test_a_dataset_has_the_data_of_its_newest_run_for_every_model(data):
    old = [record(model="knn"), record(seed=0), record(seed=1)]
    credit, new = record("credit"), record(seed=2, data=data)
    chosen, notices = select([*old, credit, new])
    assert chosen == [credit, new]
    assert notices == ["3 runs on higgs with other data than its newest run"]


def test_a_cell_has_the_settings_of_its_newest_run():
    old, new = [record(seed=0), record(seed=1)], record(seed=1, settings={"depth": 5})
    chosen, (notice,) = select([*old, new])
    assert chosen == [new]
    assert notice.startswith("2 runs of gnsdt (default) on higgs")


@pytest.mark.parametrize(
    ("variant", "changes"),
    [
        ("noise", {}),
        ("random_start", {"start": "random"}),
        ("without_ranking", {"regularizers": {"ranking": 0}}),
    ],
)
def test_a_variant_is_compared_only_with_the_default_it_was_made_from(variant, changes):
    tuned = {"regularizer_weight": 1, "regularizers": None}
    default = record(settings=tuned)
    fresh = record(variant=variant, settings=tuned | changes)
    stale = record(variant=variant, seed=1, settings=tuned | changes | {"regularizer_weight": 2})
    assert select([default, fresh, stale])[0] == [default, fresh]


def test_folds_and_the_single_split_never_share_a_dataset():
    folds = [record(seed=k, fold=k, data={"n_train": 7000 + k}) for k in range(2)]
    single, census = [record(seed=2), record(model="knn")], record("census")
    chosen, notices = select([*folds, *single, census])
    assert chosen == [census, *folds]
    assert notices == ["2 runs on the single split of higgs, which has runs on folds"]


def test_seed_k_tests_fold_k_and_a_cell_keeps_every_noise_pattern():
    kept = [record(seed=0, fold=0), record(seed=6, fold=1)]
    kept += [record(variant="noise", seed=0, fold=0, pattern=pattern) for pattern in (0, 5)]
    others = [record(seed=0, fold=3), record(variant="noise", seed=0, fold=0, pattern=1)]
    chosen, (notice,) = select(kept + others)
    assert chosen == kept
    assert notice.startswith("2 runs whose fold or noise pattern")


def test_only_the_variant_to_the_letter_may_have_tuned_settings_of_its_own():
    default, letter = record(), record(variant="paper_to_the_letter", settings={"depth": 9})
    stale = record(variant="simplified_72", settings={"depth": 9})
    assert select([default, letter, stale])[0] == [default, letter]
