import re
import shutil
from pathlib import Path

import pytest

from nsdt.records.store import read_records
from nsdt.reports.report import write_report

PUBLISHED = Path(__file__).parents[1] / "results" / "published"
FOLDERS = [PUBLISHED, PUBLISHED / "leaderboard", *PUBLISHED.glob("paper_budget")]

each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def texts(folder):
    """The figures are left out, since their bytes change with matplotlib's version."""
    files = [folder / "REPORT.md", *(folder / "tables").iterdir()]
    return {path.name: path.read_text(encoding="utf-8") for path in files if path.suffix != ".png"}


@each_folder
def test_the_published_tables_are_those_of_the_published_records(tmp_path, folder):
    shutil.copytree(folder / "runs", tmp_path / "runs")
    assert write_report(tmp_path).left_out == []
    assert texts(tmp_path) == texts(folder)


@each_folder
def test_no_report_mixes_source_code(folder):
    assert "## Mixed source code" not in (folder / "REPORT.md").read_text(encoding="utf-8")


def test_no_published_record_is_superseded():
    records = [run for runs in PUBLISHED.rglob("runs") for run in read_records(runs.parent)[0]]
    assert records
    assert {(run.dataset, run.model) for run in records if run.superseded} == set()


def test_the_published_results_are_under_30_mb():
    assert sum(path.stat().st_size for path in PUBLISHED.rglob("*") if path.is_file()) < 30e6


def test_the_readme_opens_with_the_reports_summary():
    readme = (PUBLISHED.parents[1] / "README.md").read_text(encoding="utf-8")
    summary = (PUBLISHED / "REPORT.md").read_text(encoding="utf-8").split("\n\n")[1]
    assert readme.split("\n\n")[2] == summary


@pytest.mark.parametrize("name", ["table2", "claims"])
def test_the_readme_repeats_the_published_table(name):
    readme = (PUBLISHED.parents[1] / "README.md").read_text(encoding="utf-8")
    table = re.sub(r" ± [\d.]+", "", texts(PUBLISHED)[f"{name}.md"])
    header, _, *rows = (" ".join(row.split()) for row in table.splitlines() if row.startswith("|"))
    for row in [header, *rows]:
        assert row in readme or "Difference" in row
