import shutil
from pathlib import Path

import pytest

from nsdt.errors import InputError
from nsdt.records.key import current_key
from nsdt.records.store import read_record, read_records, rules_path, write_record
from nsdt.reports.document import Picture
from scripts.publish import publish
from scripts.verify import faults

PUBLISHED = Path(__file__).parents[1] / "results" / "published"


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr(Picture, "write", lambda *_: None)


def published_on_census(model, seed):
    [path] = PUBLISHED.glob(f"runs/census/{model}/default-seed{seed}-{'?' * 16}.json")
    return read_record(path)


@pytest.fixture(scope="module")
def tree():
    return published_on_census("dtree", 0)


def with_test_score(record, score):
    test = record.metrics.test.model_copy(update={"balanced_accuracy": score})
    return record.model_copy(update={"metrics": record.metrics.model_copy(update={"test": test})})


def test_verify_notices_a_moved_score_and_changed_settings(tree):
    score = tree.metrics.test.balanced_accuracy
    fresh = tree.model_copy(update={"key": current_key(tree)})
    assert faults([tree], [with_test_score(fresh, score + 0.005)]) == []
    assert "moved" in faults([tree], [with_test_score(fresh, score + 0.02)])[0]
    assert "settings" in faults([tree], [tree.model_copy(update={"key": "other"})])[0]


def test_publishing_replaces_a_cell_whose_settings_changed(tree, tmp_path):
    changed = tree.model_copy(update={"key": "new", "settings": {**tree.settings, "encoding": "x"}})
    write_record(tmp_path / "published", tree)
    write_record(tmp_path / "mine", changed)
    publish(tmp_path / "mine", tmp_path / "published")
    assert read_records(tmp_path / "published") == ([changed], [])


def test_a_superseded_run_goes_when_its_model_has_run_again(tree, tmp_path):
    mine, published = tmp_path / "mine", tmp_path / "published"
    outdated = tree.model_copy(update={"superseded": True, "variant": "size_8"})
    other = outdated.model_copy(update={"model": "figs"})
    for folder, record in [
        (published, outdated),
        (published, other),
        (mine, outdated),
        (mine, tree),
    ]:
        write_record(folder, record)
    publish(mine, published)
    assert read_records(published) == ([tree, other], [])


def test_the_paper_budget_is_published_apart(tree, tmp_path):
    mine, published = tmp_path / "mine", tmp_path / "published"
    larger = tree.model_copy(update={"budget": "paper", "key": "larger"})
    write_record(published, tree)
    write_record(mine, larger)
    publish(mine, published)
    assert read_records(published) == ([tree], [])
    assert read_records(published / "paper_budget") == ([larger], [])
    assert [path.parent.name for path in published.rglob("REPORT.md")] == ["paper_budget"]
    with pytest.raises(InputError, match="run `nsdt tables"):
        publish(published / "paper_budget", published)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "knn", "fingerprint": "other"}, "without a successor"),
        ({"dataset": "file", "fold": 0}, "no preset run on the folds"),
        ({"dataset": "credit", "fold": None}, "no preset run on the folds"),
        ({"budget": "smoke"}, "no preset run has the budget"),
    ],
)
def test_publishing_loses_no_run_and_takes_no_private_one(tree, tmp_path, change, message):
    data = tree.data.model_copy(update={"fingerprint": change.get("fingerprint", "")})
    fields = {name: value for name, value in change.items() if name != "fingerprint"}
    write_record(tmp_path / "published", tree)
    write_record(tmp_path / "mine", tree.model_copy(update={**fields, "data": data}))
    with pytest.raises(InputError, match=message):
        publish(tmp_path / "mine", tmp_path / "published")
    assert read_records(tmp_path / "published") == ([tree], [])


def test_only_the_model_file_that_the_tables_read_is_published_and_required(tmp_path):
    mine, published = tmp_path / "mine", tmp_path / "published"
    first = published_on_census("gnsdt", 0)
    for record in (first, published_on_census("gnsdt", 1)):
        facts = record.rules.model_copy(update={"file_required": True})
        write_record(mine, record.model_copy(update={"rules": facts}))
        shutil.copy(rules_path(PUBLISHED, first), rules_path(mine, record))
    publish(mine, published)
    assert [
        (record.seed, record.rules.file_required, rules_path(published, record).exists())
        for record in read_records(published)[0]
    ] == [(0, True, True), (1, False, False)]
