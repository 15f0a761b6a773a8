"""Copy a sweep's records to results/published, and render them: make publish."""

import argparse
import shutil
from pathlib import Path

from nsdt.records.store import record_path, rules_path, write_record
from nsdt.reports.report import write_report
from nsdt.reports.results import Grid
from nsdt.reports.runs import read_folder
from nsdt.reports.selection import select


def publish(source: Path, published: Path) -> None:
    """Add the source's preset runs; they replace published runs of the same cell."""
    (old, old_problems), (new, problems) = read_folder(published), read_folder(source)
    if damaged := old_problems + problems:
        raise SystemExit(f"error: {damaged[0]}")
    grid = Grid(select(old + new, "cpu")[0])
    wanted = {write_record(published, record) for record in grid.records}
    for dataset in grid.datasets:
        if runs := grid.runs(dataset, "gnsdt"):  # Tables 6, 7 and 9 read this one RuleSet
            shown = runs[min(runs)]
            wanted.add(rules_path(published, shown))
            if rules_path(source, shown).exists():
                shutil.copyfile(rules_path(source, shown), rules_path(published, shown))
    for record in old:
        for path in {record_path(published, record), rules_path(published, record)} - wanted:
            path.unlink(missing_ok=True)
    print(write_report(published).path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    publish(parser.parse_args().source, Path("results/published"))
