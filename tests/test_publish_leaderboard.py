import pytest

from nsdt.errors import InputError
from nsdt.records.store import read_records
from nsdt.reports.document import Picture
from nsdt.reports.leaderboard.board import load_boards
from scripts.publish import publish_leaderboard
from tests.reports.made_up import save
from tests.reports.test_leaderboard import UNSEEN, fail, run


def runs(table, model, score, seeds=(0, 1), **changes):
    return [run(table, model, seed, score, **changes) for seed in seeds]


def scores(folder):
    records, _ = read_records(folder)
    return sorted((r.dataset, r.model, r.seed, r.metrics.test.auc) for r in records)


@pytest.fixture
def published(tmp_path, monkeypatch):
    monkeypatch.setattr(Picture, "write", lambda *_: None)
    first = runs("heloc", "dtree", 0.6) + runs("heloc", "gnsdt", 0.7)
    publish_leaderboard(save(tmp_path / "first", first), tmp_path / "published")
    return tmp_path / "published"


def test_a_model_that_ran_again_is_replaced_and_a_private_table_stays_out(published, tmp_path):
    mine = runs("heloc", "gnsdt", 0.8, settings={"max_leaves": 4}) + runs("clients", "gnsdt", 0.9)
    publish_leaderboard(save(tmp_path / "mine", mine), published)
    assert scores(published) == [
        ("heloc", model, seed, score)
        for model, score in [("dtree", 0.6), ("gnsdt", 0.8)]
        for seed in (0, 1)
    ]


def test_the_unseen_tables_are_added(published, tmp_path):
    mine = runs("loan_status", "gnsdt", 0.8, data=UNSEEN)
    publish_leaderboard(save(tmp_path / "mine", mine), published)
    assert [name for name, *_ in scores(published)] == ["heloc"] * 4 + ["loan_status"] * 2
    assert (published / "tables/unseen_scores_binary.md").exists()


def test_outdated_runs_and_figures_go_when_their_model_has_run_again(published, tmp_path):
    outdated = runs("heloc", "ramp_rules", 0.1, seeds=(0, 1, 2), superseded=True)
    outdated += runs("heloc", "ramp_rules", 0.2, variant="leaderboard_128_rules")
    save(published, outdated)
    (published / "tables/cost_binary.png").touch()
    mine = runs("heloc", "ramp_rules", 0.9) + outdated
    publish_leaderboard(save(tmp_path / "mine", mine), published)
    assert [score for *_, score in scores(published)] == [0.6, 0.6, 0.7, 0.7, 0.9, 0.9]
    assert not (published / "tables/cost_binary.png").exists()


def test_an_unfinished_or_failed_sweep_changes_nothing(published, tmp_path):
    before = scores(published)
    mine = save(tmp_path / "mine", runs("heloc", "gnsdt", 0.8, seeds=[0]))
    with pytest.raises(InputError, match="finish the sweep"):
        publish_leaderboard(mine, published)
    fail(mine, "heloc", "gnsdt", 1)
    with pytest.raises(InputError, match="a fit failed"):
        publish_leaderboard(mine, published)
    assert scores(published) == before


def test_a_model_that_failed_on_every_fold_of_a_table_is_not_passed_over(published, tmp_path):
    mine = save(tmp_path / "mine", runs("heloc", "dtree", 0.8))
    for seed in (0, 1):
        fail(mine, "heloc", "gnsdt", seed)
    with pytest.raises(InputError, match="a fit failed"):
        publish_leaderboard(mine, published)


def test_runs_on_other_folds_replace_nothing_and_are_not_ranked_with_the_rest(published, tmp_path):
    moved = [each.model_copy(update={"fold": 4}) for each in runs("heloc", "gnsdt", 0.8)]
    with pytest.raises(InputError, match="other data or folds"):
        publish_leaderboard(save(tmp_path / "mine", moved), published)
    with pytest.raises(InputError, match="DTree has not run with seed 0 on the newest"):
        load_boards(tmp_path, runs("heloc", "dtree", 0.6) + moved, None)
