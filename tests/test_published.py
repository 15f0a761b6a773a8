import re
import shutil
from pathlib import Path

import pytest

from nsdt.reports.report import write_report

PUBLISHED = Path(__file__).parents[1] / "results" / "published"


def texts(folder):
    """The figures are left out, since their bytes change with matplotlib's version."""
    files = [folder / "REPORT.md", *(folder / "tables").iterdir()]
    return {path.name: path.read_text(encoding="utf-8") for path in files if path.suffix != ".png"}


@pytest.mark.parametrize("folder", [PUBLISHED, PUBLISHED / "leaderboard"], ids=["paper", "board"])
def test_the_published_tables_are_those_of_the_published_records(tmp_path, folder):
    shutil.copytree(folder / "runs", tmp_path / "runs")
    assert write_report(tmp_path).left_out == []
    assert texts(tmp_path) == texts(folder)


@pytest.mark.parametrize("name", ["table2", "claims"])
def test_the_readme_repeats_the_published_table(name):
    readme = (PUBLISHED.parents[1] / "README.md").read_text(encoding="utf-8")
    table = re.sub(r" ± [\d.]+", "", texts(PUBLISHED)[f"{name}.md"])
    header, _, *rows = (" ".join(row.split()) for row in table.splitlines() if row.startswith("|"))
    for row in [header, *rows]:
        assert row in readme or "Difference" in row
