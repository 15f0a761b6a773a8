import re
import shutil
from pathlib import Path

import pytest

from nsdt.errors import InputError
from nsdt.records.store import read_records, write_record
from nsdt.reports.report import write_report
from scripts.publish import publish
from scripts.verify import faults

PUBLISHED = Path(__file__).parents[1] / "results" / "published"


def texts(folder):
    """The figures are left out, since their bytes change with matplotlib's version."""
    files = [folder / "REPORT.md", *(folder / "tables").iterdir()]
    return {path.name: path.read_text(encoding="utf-8") for path in files if path.suffix != ".png"}


@pytest.fixture(scope="module")
def tree():
    records, _ = read_records(PUBLISHED)
    return next(r for r in records if (r.model, r.variant, r.seed) == ("dtree", "default", 0))


def with_test_score(record, score):
    test = record.metrics.test.model_copy(update={"balanced_accuracy": score})
    return record.model_copy(update={"metrics": record.metrics.model_copy(update={"test": test})})


def test_the_published_tables_are_those_of_the_published_records(tmp_path):
    shutil.copytree(PUBLISHED / "runs", tmp_path / "runs")
    assert write_report(tmp_path).left_out == []
    assert texts(tmp_path) == texts(PUBLISHED)


@pytest.mark.parametrize("name", ["table2", "claims"])
def test_the_readme_repeats_the_published_table(name):
    readme = (PUBLISHED.parents[1] / "README.md").read_text(encoding="utf-8")
    table = re.sub(r" ± [\d.]+", "", texts(PUBLISHED)[f"{name}.md"])
    header, _, *rows = (" ".join(row.split()) for row in table.splitlines() if row.startswith("|"))
    for row in [header, *rows]:
        assert row in readme or "Difference" in row


def test_verify_notices_a_moved_score_and_changed_settings(tree):
    score = tree.metrics.test.balanced_accuracy
    assert faults([tree], [with_test_score(tree, score + 0.005)]) == []
    assert "moved" in faults([tree], [with_test_score(tree, score + 0.02)])[0]
    assert "settings" in faults([tree], [tree.model_copy(update={"key": "other"})])[0]


def test_publishing_replaces_a_cell_whose_settings_changed(tree, tmp_path):
    changed = tree.model_copy(update={"key": "new", "settings": {**tree.settings, "encoding": "x"}})
    write_record(tmp_path / "published", tree)
    write_record(tmp_path / "mine", changed)
    publish(tmp_path / "mine", tmp_path / "published")
    assert read_records(tmp_path / "published") == ([changed], [])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "knn", "fingerprint": "other"}, "without a successor"),
        ({"dataset": "file"}, "no preset run on the paper's datasets"),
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
